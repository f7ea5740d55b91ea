#ifndef SKETCHD_TESTS_BENCH_MEASURE_H_
#define SKETCHD_TESTS_BENCH_MEASURE_H_

#include <chrono>
#include <functional>
#include <stdexcept>

#include "cli/load.h"

namespace sketchd::bench {

using cli::Call;
using cli::Load;
using cli::Measured;
using cli::Range;
using cli::Sample;
using Done = client::Callback<absl::Status>;

inline void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <class T>
void Check(const absl::StatusOr<T>& result) {
  Check(result.status());
}

inline double Seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

inline Measured Measure(const Load& load, const Call& call) {
  absl::StatusOr<Measured> measured = cli::RunLoad(load, call);
  Check(measured);
  return *std::move(measured);
}

// For a call that returns when it is done. It looks at the clock only now and
// then.
inline Measured MeasureBlocking(const Load& load, const auto& call) {
  Measured measured;
  size_t& next = measured.items;
  for (size_t calls = 1;
       next < load.items && measured.seconds < load.time_limit.count();
       calls += calls / 2 + 1) {
    measured.seconds += Seconds([&] {
      for (size_t i = 0; i < calls && next < load.items; ++i) {
        const Range range{next, std::min(load.per_call, load.items - next)};
        next += range.count;
        call(range);
      }
    });
  }
  return measured;
}

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_MEASURE_H_
