// Times sketchd beside its peers in one run (docs/performance.md).

#include <cstdint>
#include <random>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "tests/bench/contest.h"
#include "tests/support/keys.h"

ABSL_FLAG(std::string, redis, "", "HOST:PORT of a Redis with RedisBloom");
ABSL_FLAG(uint64_t, keys, 10'000'000, "Keys to add, and the filters' capacity");
ABSL_FLAG(bool, short_keys, false, "Use decimal numbers, not 33-byte URLs");
ABSL_FLAG(uint64_t, in_flight, 8, "Calls under way at once, on both sides");
ABSL_FLAG(bool, network, true, "Also run the jobs through the client");
ABSL_FLAG(bool, blocklist, false,
          "Time a blocklist of --keys rules, not the sketches");
ABSL_FLAG(std::string, real_urls, "",
          "For --blocklist: a file of innocent URLs");
ABSL_FLAG(bool, snapshots, false,
          "Time calls during a snapshot, not the sketches");
ABSL_FLAG(bool, many, false, "Time a million small sketches, not large ones");
ABSL_FLAG(int, rounds, 5, "Runs of each job; the median is shown");

namespace sketchd::bench {
namespace {

void Run() {
  if (absl::GetFlag(FLAGS_snapshots))
    return RunSnapshots(absl::GetFlag(FLAGS_redis));
  if (absl::GetFlag(FLAGS_many)) return RunManySketches();
  const uint64_t count = absl::GetFlag(FLAGS_keys);
  if (absl::GetFlag(FLAGS_blocklist)) {
    return RunBlocklist(
        {count, absl::GetFlag(FLAGS_redis), absl::GetFlag(FLAGS_real_urls),
         absl::GetFlag(FLAGS_in_flight), absl::GetFlag(FLAGS_rounds)});
  }
  const Keys keys = absl::GetFlag(FLAGS_short_keys)
                        ? Keys::Sequential(0, 2 * count)
                        : Keys::Urls(0, 2 * count);
  Workload workload{keys.items().first(count), keys.items().last(count),
                    absl::GetFlag(FLAGS_in_flight)};
  std::mt19937_64 random;
  std::lognormal_distribution<> latency;
  std::generate_n(std::back_inserter(workload.values), count,
                  [&] { return latency(random); });
  const std::string redis = absl::GetFlag(FLAGS_redis);
  const int rounds = absl::GetFlag(FLAGS_rounds);

  // Contenders take turns, so that a drifting machine treats them alike.
  Contest in_process;
  for (int round = 0; round < rounds; ++round)
    RunInProcess(workload, in_process);
  in_process.Print(fmt::format("In process, {} keys a call", kItemsPerCall));

  if (!absl::GetFlag(FLAGS_network)) return;
  Contest over_network;
  for (int round = 0; round < rounds; ++round) {
    RunOverNetwork(workload, over_network);
    if (!redis.empty()) RunRedis(redis, workload, over_network);
  }
  over_network.Print(
      fmt::format("Through the client, {} keys a call, {} in flight",
                  kItemsPerCall, workload.in_flight));
}

}  // namespace
}  // namespace sketchd::bench

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  sketchd::bench::Run();
}
