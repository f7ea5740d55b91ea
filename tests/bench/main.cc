// Times sketchd beside its peers in one run (docs/performance.md).

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/synchronization/mutex.h>

#include <print>

#include "tests/bench/workload.h"

ABSL_FLAG(std::string, redis, "", "HOST:PORT of a Redis with RedisBloom");
ABSL_FLAG(std::string, synced_redis, "",
          "The same, with `appendfsync always`, for adds of one item");
ABSL_FLAG(
    std::vector<std::string>, parts,
    std::vector<std::string>({"local", "merges", "threads", "client", "steady",
                              "interfaces", "calls", "batches", "unary",
                              "redis"}),
    "What to run; there are also blocklist, browsers, ranges, groups, cluster, "
    "snapshots and many");
ABSL_FLAG(std::string, kinds, "", "Only these rows, such as Bloom,Top-K");
ABSL_FLAG(std::string, cases, "", "Only these columns, such as Usual,Skewed");
ABSL_FLAG(uint64_t, keys, 10'000'000,
          "Keys to add, and the capacity of filters and blocklists");
ABSL_FLAG(int, rounds, 3, "Runs of each job; the median is shown");
ABSL_FLAG(std::string, real_urls, "",
          "For the blocklist: a file of innocent URLs");

int main(int argc, char** argv) {
  namespace bench = sketchd::bench;
  absl::ParseCommandLine(argc, argv);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const std::map<std::string, bench::Part*> parts = {
      {"local", bench::RunInProcess},     {"merges", bench::RunMerges},
      {"threads", bench::RunThreads},     {"client", bench::RunOverNetwork},
      {"steady", bench::RunSteadyLoad},   {"interfaces", bench::RunInterfaces},
      {"calls", bench::RunSmallCalls},    {"blocklist", bench::RunBlocklist},
      {"snapshots", bench::RunSnapshots}, {"cluster", bench::RunCluster},
      {"many", bench::RunManySketches},   {"batches", bench::RunBatches},
      {"browsers", bench::RunBrowsers},   {"groups", bench::RunGroups},
      {"ranges", bench::RunRanges},       {"unary", bench::RunUnaryCalls},
      {"redis", bench::RunRedisDoor}};
  bench::Workload workload(
      {absl::GetFlag(FLAGS_redis), absl::GetFlag(FLAGS_synced_redis),
       absl::GetFlag(FLAGS_kinds), absl::GetFlag(FLAGS_cases),
       absl::GetFlag(FLAGS_keys), absl::GetFlag(FLAGS_rounds),
       absl::GetFlag(FLAGS_real_urls)});
  for (const std::string& name : absl::GetFlag(FLAGS_parts)) {
    if (!parts.contains(name)) {
      std::println(stderr, "there is no part named {}; see --helpfull",
                   sketchd::Quoted(name));
      return 2;
    }
    parts.at(name)(workload);
  }
}
