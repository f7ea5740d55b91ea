#ifndef SKETCHD_SERVER_API_CHECK_TALLY_H_
#define SKETCHD_SERVER_API_CHECK_TALLY_H_

#include <algorithm>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>

#include "sketchd/v1/kinds.pb.h"

namespace sketchd {

// How many URLs each blocklist has checked and blocked. It is not stored.
// Thread-safe.
class CheckTally {
 public:
  struct Counts {
    uint64_t checked = 0;
    uint64_t blocked = 0;
  };

  // Names that no longer exist are forgotten now and then.
  explicit CheckTally(std::function<bool(const std::string&)> exists)
      : exists_(std::move(exists)) {}

  void Add(const std::string& name, const v1::CheckAnswer& answer) {
    const uint64_t blocked =
        std::ranges::count(answer.verdicts(), v1::VERDICT_BLOCKED);
    const std::lock_guard lock(mutex_);
    if (lists_.size() >= next_sweep_) {
      std::erase_if(lists_,
                    [&](const auto& list) { return !exists_(list.first); });
      next_sweep_ = 2 * lists_.size() + 1;
    }
    Counts& counts = lists_[name];
    counts.checked += answer.verdicts_size();
    counts.blocked += blocked;
  }

  Counts Of(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    return lists_.contains(name) ? lists_.at(name) : Counts();
  }

 private:
  const std::function<bool(const std::string&)> exists_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, Counts> lists_;
  size_t next_sweep_ = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_API_CHECK_TALLY_H_
