#ifndef SKETCHD_TESTS_BENCH_DRIVE_H_
#define SKETCHD_TESTS_BENCH_DRIVE_H_

#include <atomic>
#include <latch>
#include <stdexcept>

#include "core/base/status.h"
#include "tests/bench/contest.h"

namespace sketchd::bench {

inline void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <class T>
void Check(const absl::StatusOr<T>& result) {
  Check(result.status());
}

// Keeps `in_flight` of `call(items, callback)` under way: each reply starts
// the next call, as in an event-driven service.
template <class Result>
void Drive(Items items, size_t in_flight, auto call) {
  std::atomic<size_t> next = 0;
  std::latch lanes(static_cast<ptrdiff_t>(in_flight));
  const std::function<void()> call_next = [&] {
    const size_t first = next.fetch_add(kItemsPerCall);
    if (first >= items.size()) return lanes.count_down();
    call(items.subspan(first, std::min(kItemsPerCall, items.size() - first)),
         [&](const Result& result) {
           Check(result);
           call_next();
         });
  };
  for (size_t lane = 0; lane < in_flight; ++lane) call_next();
  lanes.wait();
}

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_DRIVE_H_
