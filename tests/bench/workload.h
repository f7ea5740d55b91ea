// The cells of the matrix. It has too many to run all, so each case differs in
// one way from the first.

#ifndef SKETCHD_TESTS_BENCH_WORKLOAD_H_
#define SKETCHD_TESTS_BENCH_WORKLOAD_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/sketch/sketch_spec.h"
#include "tests/bench/local.h"
#include "tests/bench/measure.h"

namespace sketchd::bench {

struct Settings {
  std::string redis;         // HOST:PORT, or empty.
  std::string synced_redis;  // The same, for one with `appendfsync always`.
  std::string kinds;         // Names, with commas between. Empty means all.
  std::string cases;
  size_t keys = 0;
  int rounds = 0;
  std::string
      real_urls;  // For the blocklist: a file of innocent ones, or empty.
};

struct Case {
  std::string name;
  Size size;
  cli::KeyShape keys;
  Load load;
};

struct Kind {
  bool takes_values() const {
    return name == "t-digest" || name == "Histogram";
  }

  std::string name;
  SketchSpec spec;
};

class Workload {
 public:
  explicit Workload(Settings settings) : settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }

  Case Usual() const;
  std::vector<Case> Cases() const;
  std::vector<Kind> Kinds(const Size& size) const;

  const Sample& ToAdd(const Case& one) {
    return SampleFor(one, Sample::kToAdd);
  }
  const Sample& ToAsk(const Case& one) {
    return SampleFor(one, Sample::kToAsk);
  }

 private:
  const Sample& SampleFor(const Case& one, Sample::Purpose purpose);

  Settings settings_;
  std::map<std::pair<cli::KeyShape, Sample::Purpose>, Sample> samples_;
};

// The parts of a run. Each prints its own figures.
using Part = void(Workload&);
Part RunInProcess, RunMerges, RunThreads;  // in_process.cc
Part RunOverNetwork, RunSteadyLoad;        // over_network.cc
Part RunBatches, RunUnaryCalls;            // batches.cc
Part RunInterfaces, RunSmallCalls, RunCluster, RunBlocklist, RunBrowsers,
    RunRanges, RunSnapshots, RunManySketches, RunGroups, RunRedisDoor;

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_WORKLOAD_H_
