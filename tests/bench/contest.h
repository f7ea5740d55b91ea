// Times several contenders at the same jobs, and prints how they compare.

#ifndef SKETCHD_TESTS_BENCH_CONTEST_H_
#define SKETCHD_TESTS_BENCH_CONTEST_H_

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/sketch/hash.h"

namespace sketchd::bench {

inline constexpr size_t kItemsPerCall = 1'000;
inline constexpr char kOurs[] = "sketchd";

struct Workload {
  // The values that stand in for some of `present`.
  std::span<const double> ValuesFor(Items some) const {
    return std::span(values).subspan(some.data() - present.data(), some.size());
  }

  Items present;  // To add.
  Items absent;   // As many, never added.
  size_t in_flight = 0;
  std::vector<double> values;
};

inline void ForEachCall(Items items, const std::function<void(Items)>& call) {
  for (size_t first = 0; first < items.size(); first += kItemsPerCall) {
    call(items.subspan(first, std::min(kItemsPerCall, items.size() - first)));
  }
}

class Contest {
 public:
  void Time(const std::string& job, const std::string& contender, size_t items,
            const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::nano> took =
        std::chrono::steady_clock::now() - start;
    if (!nanos_.contains(job)) jobs_.push_back(job);
    nanos_[job][contender].push_back(took.count() / static_cast<double>(items));
  }

  // A row for each job: our median beside that of the fastest peer.
  void Print(const std::string& title) const {
    fmt::print("\n{}\n{:<26}{:>9}{:>9}{:>8}  fastest peer\n", title, "ns a key",
               kOurs, "peer", "ratio");
    for (const std::string& job : jobs_) {
      std::multimap<double, std::string> peers;
      for (const auto& [contender, runs] : nanos_.at(job)) {
        if (contender != kOurs) peers.emplace(Median(runs), contender);
      }
      const double ours = Median(nanos_.at(job).at(kOurs));
      fmt::print("{:<26}{:>9.1f}", job, ours);
      if (!peers.empty()) {
        const auto& [theirs, peer] = *peers.begin();
        fmt::print("{:>9.1f}{:>7.2f}x  {}", theirs, theirs / ours, peer);
      }
      fmt::print("\n");
    }
  }

 private:
  static double Median(std::vector<double> runs) {
    std::ranges::sort(runs);
    return runs[runs.size() / 2];
  }

  std::vector<std::string> jobs_;
  std::map<std::string, std::map<std::string, std::vector<double>>> nanos_;
};

// One round of each contender.
void RunInProcess(const Workload& workload, Contest& contest);
void RunOverNetwork(const Workload& workload, Contest& contest);
void RunRedis(const std::string& address, const Workload& workload,
              Contest& contest);

struct BlocklistRun {
  size_t rules = 0;
  std::string redis;      // May be empty.
  std::string real_urls;  // A file of innocent ones, or empty.
  size_t in_flight = 0;
  int rounds = 0;
};
// These print their own figures.
void RunBlocklist(const BlocklistRun& run);
void RunSnapshots(const std::string& redis);
void RunManySketches();

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_CONTEST_H_
