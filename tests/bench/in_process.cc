#include <numeric>
#include <stdexcept>

#include "core/sketch/kinds.h"
#include "tests/bench/boost_peer.h"
#include "tests/bench/contest.h"

namespace sketchd::bench {
namespace {

void RunFilter(const std::string& name, const PeerFilter& filter,
               const Workload& workload, Contest& contest) {
  const auto time_queries = [&](const std::string& job, Items items) {
    size_t present = 0;
    contest.Time(job, name, items.size(), [&] {
      ForEachCall(items,
                  [&](Items call) { present += filter.count_present(call); });
    });
    return present;
  };
  const size_t count = workload.present.size();
  contest.Time("Bloom add", name, count,
               [&] { ForEachCall(workload.present, filter.add); });
  if (time_queries("Bloom query, present", workload.present) != count ||
      time_queries("Bloom query, absent", workload.absent) >
          count / 5'000 + 10) {
    throw std::runtime_error(name + " gave wrong answers");
  }
}

}  // namespace

void RunInProcess(const Workload& workload, Contest& contest) {
  const size_t count = workload.present.size();
  BloomFilter bloom =
      BloomFilter::Create({.capacity = count, .error = 1e-4}).value();
  RunFilter(kOurs,
            {[&](Items items) { bloom.Add(items).value(); },
             [&](Items items) {
               const Flags present = bloom.Contains(items).present;
               return std::reduce(present.begin(), present.end(), 0U);
             }},
            workload, contest);
  for (const PeerLayout& layout : BoostLayouts()) {
    RunFilter(layout.name, layout.create(8 * bloom.stats().bytes), workload,
              contest);
  }

  const auto time = [&](const std::string& job, const auto& call) {
    contest.Time(job, kOurs, count,
                 [&] { ForEachCall(workload.present, call); });
  };
  CountMin counts = CountMin::Create({}).value();
  time("Count-Min add", [&](Items items) { counts.Add(items).IgnoreError(); });
  time("Count-Min query", [&](Items items) { counts.Count(items); });
  HyperLogLog hll = HyperLogLog::Create({}).value();
  time("HyperLogLog add", [&](Items items) { hll.Add(items).IgnoreError(); });
  TopK top = TopK::Create({}).value();
  time("Top-K add", [&](Items items) { top.Add(items).IgnoreError(); });
  TDigest digest = TDigest::Create({}).value();
  time("t-digest add", [&](Items items) {
    digest.Add(workload.ValuesFor(items)).IgnoreError();
  });
  time("XXH3 alone", [&](Items items) { HashItems(items, false); });
}

}  // namespace sketchd::bench
