#ifndef SKETCHD_TESTS_BENCH_MEASURE_H_
#define SKETCHD_TESTS_BENCH_MEASURE_H_

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace sketchd::bench {

using Clock = std::chrono::steady_clock;
using Moment = Clock::time_point;

inline double Seconds(const std::function<void()>& work) {
  const Moment start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Latencies {
 public:
  void Add(Clock::duration latency) { all_.push_back(latency); }

  double Millis(double quantile) {
    std::ranges::sort(all_);
    const auto rank =
        static_cast<size_t>(quantile * static_cast<double>(all_.size() - 1));
    return std::chrono::duration<double, std::milli>(all_.at(rank)).count();
  }

 private:
  std::vector<Clock::duration> all_;
};

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_MEASURE_H_
