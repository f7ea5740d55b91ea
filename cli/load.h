// The load generator behind `sketchctl bench` and the project's benchmarks.

#ifndef SKETCHD_CLI_LOAD_H_
#define SKETCHD_CLI_LOAD_H_

#include <chrono>
#include <functional>
#include <stop_token>
#include <vector>

#include "cli/sample.h"
#include "client/callback.h"
#include "core/base/status.h"

namespace sketchd::cli {

// Starts a call, and later calls `done` from another thread, unless it fails at
// once.
using Call = std::function<void(Range, client::Callback<absl::Status> done)>;

struct Load {
  size_t items = 1'000'000;
  size_t per_call = 1'000;
  // Each reply starts the next call, as in an event-driven service.
  size_t in_flight = 64;
  // If set, calls start at this many items a second however late the replies
  // are, and each one's latency counts from when it was due.
  uint64_t rate = 0;
  // No call starts after either.
  std::chrono::duration<double> time_limit = std::chrono::hours(24);
  std::stop_token stop;
};

struct Measured {
  double nanos_per_item() const {
    return 1e9 * seconds / static_cast<double>(items);
  }
  double LatencyMillis(double quantile) const;

  size_t items = 0;
  double seconds = 0;
  std::vector<double> latencies;  // In seconds, in rising order.
};

// Stops at the first failure.
absl::StatusOr<Measured> RunLoad(const Load& load, const Call& call);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_LOAD_H_
