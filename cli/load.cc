#include "cli/load.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace sketchd::cli {
namespace {

class LoadRun {
 public:
  LoadRun(const Load& load, const Call& call) : load_(load), call_(call) {}

  absl::StatusOr<Measured> Run() && {
    if (load_.rate == 0) {
      for (size_t lane = 0; lane < load_.in_flight && StartCall(Clock::now());)
        ++lane;
    } else {
      const Seconds pause(static_cast<double>(load_.per_call) /
                          static_cast<double>(load_.rate));
      for (Moment due = start_; StartCall(due);)
        std::this_thread::sleep_until(due += pause);
    }
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return under_way_ == 0; });
    SKETCHD_RETURN_IF_ERROR(failure_);
    measured_.seconds = Seconds(Clock::now() - start_).count();
    std::ranges::sort(measured_.latencies);
    return std::move(measured_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  using Moment = std::chrono::time_point<Clock, Seconds>;

  // Returns false if the load is over.
  bool StartCall(Moment due) {
    std::unique_lock lock(mutex_);
    const Range range{measured_.items,
                      std::min(load_.per_call, load_.items - measured_.items)};
    if (range.count == 0 || !failure_.ok() || due - start_ > load_.time_limit ||
        load_.stop.stop_requested()) {
      return false;
    }
    measured_.items += range.count;
    ++under_way_;
    lock.unlock();
    call_(range,
          [this, due](const absl::Status& status) { OnReply(due, status); });
    return true;
  }

  void OnReply(Moment due, const absl::Status& status) {
    const Moment now = Clock::now();
    if (load_.rate == 0 && status.ok()) StartCall(now);
    const std::lock_guard lock(mutex_);
    failure_.Update(status);
    measured_.latencies.push_back((now - due).count());
    if (--under_way_ == 0) idle_.notify_one();
  }

  const Load& load_;
  const Call& call_;
  const Moment start_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable idle_;
  size_t under_way_ = 0;
  absl::Status failure_;
  Measured measured_;
};

}  // namespace

double Measured::LatencyMillis(double quantile) const {
  if (latencies.empty()) return 0;
  return 1e3 * latencies[static_cast<size_t>(
                   quantile * static_cast<double>(latencies.size() - 1))];
}

absl::StatusOr<Measured> RunLoad(const Load& load, const Call& call) {
  return LoadRun(load, call).Run();
}

}  // namespace sketchd::cli
