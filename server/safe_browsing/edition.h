#ifndef SKETCHD_SERVER_SAFE_BROWSING_EDITION_H_
#define SKETCHD_SERVER_SAFE_BROWSING_EDITION_H_

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "server/safe_browsing/hash_index.h"

namespace sketchd::safe_browsing {

using SharedBytes = std::shared_ptr<const std::string>;

// A blocklist at one version, as a hash list. Each update is prepared once, and
// all clients share its bytes. Thread-safe.
//
// A hash list's version comes from its prefixes, so every server that has the
// same rules gives the same one, after a restart too.
class Edition {
 public:
  // It shares what it can with `previous`, which may be null, and can update
  // the clients of that one and its forerunners in part.
  Edition(std::string name, const Blocklist& list, HostRules host_rules,
          const Edition* previous);

  // A HashList message for a client that has these versions, of any lists.
  SharedBytes UpdateFor(std::span<const std::string> versions) const;
  // Those that start with `prefix`, with any repeats.
  std::vector<FullHash> Find(Prefix prefix) const;

  blocklist::Version list_version() const { return list_version_; }
  Counts counts() const;
  uint64_t ignored_exceptions() const;
  uint64_t bytes() const;
  // Those that have been prepared so far.
  std::vector<SharedBytes> updates() const;

 private:
  void Index(const Blocklist& list, HostRules host_rules,
             const Edition* previous);
  void MergePrefixes();
  std::string WritePartial(const blocklist::Toggles& toggles) const;

  const std::string name_;
  const blocklist::Version list_version_;
  std::vector<std::shared_ptr<const HashIndex>> indexes_;
  std::vector<Prefix> prefixes_;  // In rising order.
  FullHash checksum_{};
  uint64_t version_ = 0;
  blocklist::FilterHistory history_;
  SharedBytes whole_;

  mutable std::mutex mutex_;
  // By the version that each is from.
  mutable std::map<uint64_t, SharedBytes> partials_;
  mutable uint64_t partial_bytes_ = 0;
};

}  // namespace sketchd::safe_browsing

#endif  // SKETCHD_SERVER_SAFE_BROWSING_EDITION_H_
