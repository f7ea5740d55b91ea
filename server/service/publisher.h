#ifndef SKETCHD_SERVER_SERVICE_PUBLISHER_H_
#define SKETCHD_SERVER_SERVICE_PUBLISHER_H_

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "server/safe_browsing/edition.h"
#include "server/service/router.h"

namespace sketchd {

struct PublishOptions {
  // The blocklist behind each hash list, such as "phishing" behind "se-4b".
  std::map<std::string, std::string> lists;
  safe_browsing::HostRules host_rules = safe_browsing::HostRules::kLeftOut;
};

// Publishes blocklists that this server holds by Safe Browsing. A thread of its
// own follows their changes, so checks and writes never wait for it.
// Thread-safe.
class Publisher {
 public:
  Publisher(const Router& router, MemoryBudget& budget)
      : router_(router), budget_(budget) {}

  // Call it once, before any other method. Each name must have a threat.
  void Start(const PublishOptions& options);

  bool publishes_any() const { return !series_.empty(); }
  // Whether it has had the time to publish each list.
  bool is_ready() const { return !publishes_any() || has_looked_; }

  // A HashList message for a client that has these versions. A list that is not
  // published is empty, since browsers ask for all that they know.
  absl::StatusOr<safe_browsing::SharedBytes> UpdateFor(
      const Grants& grants, const std::string& name,
      std::span<const std::string> versions) const;
  // A SearchHashesResponse, from the lists that the grants may read.
  absl::StatusOr<std::string> Search(
      const Grants& grants,
      std::span<const safe_browsing::Prefix> prefixes) const;

  // Adds the list's publications to the response.
  void Describe(const std::string& list,
                v1::ListSourcesResponse& response) const;

 private:
  using EditionPtr = std::shared_ptr<const safe_browsing::Edition>;

  // The editions of one hash list.
  struct Series {
    // UNAVAILABLE until there is one.
    absl::StatusOr<EditionPtr> Current() const;

    const std::string name;
    const std::string list;
    Lease memory;
    std::atomic<EditionPtr> current;
    // Updates of earlier editions that are still being sent.
    std::vector<safe_browsing::SharedBytes> in_transit;
    std::atomic<uint64_t> bytes_in_transit = 0;
  };

  // A list that is missing is empty. None if that cannot be told now.
  std::optional<Blocklist> CopyOfList(const Series& series) const;
  void Refresh(Series& series);

  const Router& router_;
  MemoryBudget& budget_;
  safe_browsing::HostRules host_rules_{};
  std::deque<Series> series_;
  std::atomic<bool> has_looked_ = false;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_PUBLISHER_H_
