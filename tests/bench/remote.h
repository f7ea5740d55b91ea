// One face for a sketch on either server.

#ifndef SKETCHD_TESTS_BENCH_REMOTE_H_
#define SKETCHD_TESTS_BENCH_REMOTE_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/client.h"
#include "tests/bench/redis.h"
#include "tests/bench/workload.h"
#include "tests/support/process.h"

namespace sketchd::bench {

// Deleted with its last copy. What a kind cannot do is empty.
struct Remote {
  std::string server;
  Call add;
  Call query;
  Call merge;  // Into another sketch.
  std::function<double()> bytes;
  std::function<double()> cpu_seconds;  // Of the server so far.
  std::shared_ptr<void> deleter;
};

// A sketchd with its default settings. Its data is beside the build, because
// the temporary folder may not be on a disk.
struct OurServer {
  static constexpr char kName[] = "bench";

  Remote Create(const Kind& kind, const Sample& added,
                const Sample& asked) const;

  const ServerProcess process{{}, SKETCHD_BUILD_DIR};
  const client::Client client{process.address()};
};

// None if Redis has no such kind.
std::optional<Remote> CreateInRedis(Redis& redis, const Kind& kind,
                                    const Size& size, const Sample& added,
                                    const Sample& asked);

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_REMOTE_H_
