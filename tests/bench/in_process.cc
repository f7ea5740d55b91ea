#include <numeric>
#include <stdexcept>

#include "core/sketch/kinds.h"
#include "core/sketch/window.h"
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

// A document is 100 keys in a row, so it is nearly the same as the next one
// that starts 10 keys on, and no other. The two sizes have the same matches.
void RunLsh(const Workload& workload, Contest& contest) {
  constexpr size_t kQueries = 10'000;
  const auto items_of = [&](size_t document) {
    return workload.present.subspan(10 * document, 100);
  };
  const size_t most = workload.present.size() / 10 - 10;
  LshIndex index = LshIndex::Create({}).value();
  for (const auto& [size, label] :
       {std::pair{most / 10, "a tenth"}, {most, "all"}}) {
    const size_t first = index.stats().items;
    contest.Time(fmt::format("LSH add, to {}", label), kOurs, size - first,
                 [&] {
                   for (size_t i = first; i < size; ++i)
                     index.Index({{{std::to_string(i), items_of(i)}}}).value();
                 });
    contest.Time(fmt::format("LSH query, in {}", label), kOurs, kQueries, [&] {
      for (size_t i = 0; i < kQueries; ++i)
        index.Similar(items_of(Reduce(Mix(i), size))).value();
    });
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
  CuckooFilter cuckoo = CuckooFilter::Create({.capacity = count}).value();
  time("Cuckoo add", [&](Items items) { cuckoo.Add(items).value(); });
  time("Cuckoo query", [&](Items items) { cuckoo.Contains(items); });
  time("Cuckoo remove", [&](Items items) { cuckoo.Remove(items).value(); });
  MinHash set = MinHash::Create({}).value();
  time("MinHash add", [&](Items items) { set.Add(items).IgnoreError(); });

  // The keys fill the slices evenly.
  auto window =
      Window<BloomFilter>::Create({.capacity = count}, {Duration(count)})
          .value();
  Instant now;
  time("Bloom window add", [&](Items items) {
    window.Apply(HashItems(items, false), now += Duration(items.size()))
        .value();
  });
  time("Bloom window query",
       [&](Items items) { window.Ask(HashItems(items, false), now).value(); });
  RunLsh(workload, contest);
  time("XXH3 alone", [&](Items items) { HashItems(items, false); });
}

}  // namespace sketchd::bench
