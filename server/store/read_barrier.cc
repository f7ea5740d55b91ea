#include "server/store/read_barrier.h"

namespace sketchd {

void ReadBarrier::Pass(Then then) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(then));
  if (!under_way_) Launch(std::move(lock));
}

void ReadBarrier::Launch(std::unique_lock<std::mutex> lock) {
  under_way_ = !waiting_.empty();
  if (!under_way_) return;
  std::vector<Then> riders = std::exchange(waiting_, {});
  lock.unlock();
  submit_empty_([this, start = Clock::now(),
                 riders = std::move(riders)](const Outcome& outcome) mutable {
    if (outcome.status.ok()) passed_ = start;
    Launch(std::unique_lock(mutex_));
    const absl::Status status =
        outcome.status.ok()
            ? outcome.status
            : Unavailable(
                  "cannot tell whether this replica is current ({}); a read "
                  "with `allow_stale` does not ask",
                  MessageOf(outcome.status));
    for (Then& then : riders) then(status);
  });
}

}  // namespace sketchd
