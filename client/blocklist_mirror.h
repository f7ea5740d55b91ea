#ifndef SKETCHD_CLIENT_BLOCKLIST_MIRROR_H_
#define SKETCHD_CLIENT_BLOCKLIST_MIRROR_H_

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "client/blocklist.h"

namespace sketchd::client {

struct MirrorOptions {
  // So also about how long a new rule can go unseen.
  Duration refresh_every = std::chrono::seconds(10);
  // An older filter clears nothing, and the server is asked about every URL.
  Duration max_age = std::chrono::hours(1);
  // For asking the server about a URL.
  Timeout confirm_timeout = std::chrono::seconds(1);
};

// Keeps a list's compact filter current, on a thread of its own, and clears
// nearly every URL with it. Thread-safe, and must not outlive its Client.
class BlocklistMirror {
 public:
  explicit BlocklistMirror(Blocklist list, const MirrorOptions& options = {});

  // Asks the server about the URLs that the filter flags, or all while there is
  // no filter. If it cannot, they are kUnconfirmed. A URL that no rule blocks
  // is usually kClean even if the allow list has it. The version is the
  // filter's, or the server's if there is no filter.
  blocklist::Verdicts Check(const ItemList& urls) const;

  // Catches up now. If the list has been deleted, the filter is dropped.
  absl::Status Refresh();

  // How long ago the filter was last known to be current. None if there is
  // none.
  std::optional<Duration> age() const;
  absl::Status last_refresh() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Copy {
    blocklist::CompactFilter filter;
    Clock::time_point current_at;
  };

  std::shared_ptr<const Copy> copy() const;
  void KeepCurrent(const std::stop_token& stop);

  const Blocklist list_;
  const MirrorOptions options_;
  std::mutex refresh_mutex_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Copy> copy_;
  absl::Status last_refresh_ = Unavailable("the first refresh is under way");
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_BLOCKLIST_MIRROR_H_
