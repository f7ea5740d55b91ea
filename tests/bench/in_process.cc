// The core library beside Boost.Bloom and DataSketches.

#include <cstring>
#include <future>
#include <numeric>

#include "cli/load_calls.h"
#include "tests/bench/table.h"
#include "tests/bench/workload.h"

namespace sketchd::bench {
namespace {

size_t SumOf(const Membership& answer) {
  return std::reduce(answer.present.begin(), answer.present.end(), 0U);
}
size_t SumOf(const Counts& answer) {
  return std::reduce(answer.estimates.begin(), answer.estimates.end());
}

template <Stored S>
Local LocalSketch(const typename S::Spec& spec, const Sample& asked) {
  const auto sketch = std::make_shared<S>(S::Create(spec).value());
  Local local{.library = kOurs, .sketch = sketch};
  local.add = [=](const Sample& sample, Range range) {
    if constexpr (std::same_as<InputOf<S>, WeightedValues>) {
      Check(sketch->Add(sample.values(range)));
    } else if constexpr (std::same_as<S, LshIndex>) {
      Check(sketch->Index(cli::DocumentsOf(sample.items(range))));
    } else if constexpr (Mergeable<S>) {
      Check(sketch->Add(sample.items(range)));
    }
  };
  if constexpr (Filter<S>) {
    local.ask_each = [=](Items items) {
      return SumOf(sketch->Contains(items));
    };
  } else if constexpr (std::same_as<S, CountMin>) {
    local.ask_each = [=](Items items) { return SumOf(sketch->Count(items)); };
  } else if constexpr (requires { sketch->Distinct(); }) {
    local.ask_whole = [=] { return sketch->Distinct().estimate; };
  } else if constexpr (std::same_as<S, TopK>) {
    local.ask_whole = [=] { return sketch->Top(100).rows.size(); };
  } else if constexpr (std::same_as<InputOf<S>, WeightedValues>) {
    local.ask_whole = [=] { return sketch->Describe({{0.99}})->quantiles[0]; };
  } else if constexpr (std::same_as<S, LshIndex>) {
    local.ask_whole = [=, &asked, next = size_t{0}]() mutable {
      return sketch
          ->Similar(asked.items({(next += 100) % (asked.size() - 100), 100}))
          ->size();
    };
  }
  if constexpr (Mergeable<S>)
    local.prepare_merge = MergeOf(
        sketch, [](S& into, const S& from) { Check(into.Merge(from)); });
  return local;
}

// Time passes with the keys, so that the capacity fills the slices evenly.
Local LocalWindow(const BloomSpec& spec, const WindowSpec& length) {
  using Sliding = Window<BloomFilter>;
  const auto window =
      std::make_shared<Sliding>(Sliding::Create(spec, length).value());
  const auto now = std::make_shared<Instant>();
  return {
      .library = kOurs,
      .add =
          [=](const Sample& sample, Range range) {
            *now = Instant(
                Duration(length.length.count() * range.first / spec.capacity));
            Check(window->Apply(HashItems(sample.items(range), false), *now));
          },
      .ask_each =
          [=](Items items) {
            return SumOf(window->Ask(HashItems(items, false), *now).value());
          }};
}

Local Ours(const Kind& kind, const Sample& asked) {
  if (kind.spec.window)
    return LocalWindow(std::get<BloomSpec>(kind.spec.kind), *kind.spec.window);
  return VisitKind(kind.spec.kind, [&]<class S>(const auto& spec) {
    return LocalSketch<S>(spec, asked);
  });
}

std::vector<Local> Contenders(const Kind& kind, const Size& size,
                              const Sample& asked) {
  std::vector<Local> all = BoostPeers(kind.name, size);
  std::ranges::move(DataSketchesPeers(kind.name, size),
                    std::back_inserter(all));
  all.push_back(Ours(kind, asked));
  return all;
}

void TimeLocal(Workload& workload, const Case& one, const Kind& kind,
               const Local& local, Table& table) {
  const Sample& added = workload.ToAdd(one);
  const Sample& asked = workload.ToAsk(one);
  const Measured adds =
      MeasureBlocking(one.load, [&](Range range) { local.add(added, range); });
  table.Add(kind.name + " add", one.name, adds.nanos_per_item(), local.library);
  if (!local.ask_each) return;

  Load load = one.load;
  load.items = adds.items;
  size_t found = 0;
  const Measured queries = MeasureBlocking(
      load, [&](Range range) { found += local.ask_each(asked.items(range)); });
  if (found < queries.items / 2)
    throw std::runtime_error(local.library + " lost some items");
  table.Add(kind.name + " query", one.name, queries.nanos_per_item(),
            local.library);
}

double MicrosEach(const std::function<void()>& work) {
  return MeasureBlocking({.per_call = 1, .time_limit = Duration(20)},
                         [&](Range) { work(); })
             .nanos_per_item() /
         1e3;
}

double MicrosToCopy(size_t bytes) {
  const LargeArray<char> from(bytes);
  LargeArray<char> to(bytes);
  return MicrosEach([&] {
    std::memcpy(to.data(), from.data(), bytes);
    asm volatile("" : : "r"(to.data()) : "memory");
  });
}

}  // namespace

void RunInProcess(Workload& workload) {
  Table table("In process, ns an item");
  for (const Case& one : workload.Cases()) {
    if (one.load.in_flight != Load().in_flight) continue;
    // Contenders take turns, so that a drifting machine treats them alike.
    for (int round = 0; round < workload.settings().rounds; ++round) {
      for (const Kind& kind : workload.Kinds(one.size)) {
        for (const Local& local :
             Contenders(kind, one.size, workload.ToAsk(one)))
          TimeLocal(workload, one, kind, local, table);
      }
      const Sample& sample = workload.ToAdd(one);
      table.Add("XXH3 alone", one.name,
                MeasureBlocking(one.load, [&](Range range) {
                  HashItems(sample.items(range), false);
                }).nanos_per_item());
    }
  }
  table.Print();
}

void RunMerges(Workload& workload) {
  Table table("In process, µs a call");
  Case one = workload.Usual();
  one.size.count_error = 1e-6;  // As large as the filters.
  const Sample& added = workload.ToAdd(one);
  const size_t part = added.size() / 10;
  for (const Kind& kind : workload.Kinds(one.size)) {
    if (kind.spec.window) continue;
    const std::vector<Local> firsts = Contenders(kind, one.size, added);
    const std::vector<Local> seconds = Contenders(kind, one.size, added);
    for (size_t i = 0; i < firsts.size(); ++i) {
      const Local& local = firsts[i];
      local.add(added, {0, part});
      seconds[i].add(added, {part, part});
      if (local.ask_whole)
        table.Add(kind.name, "Query", MicrosEach(local.ask_whole),
                  local.library);
      for (int round = 0; round < 9 && local.prepare_merge; ++round) {
        const double micros = 1e6 * Seconds(local.prepare_merge(seconds[i]));
        table.Add(kind.name, "Merge", micros, local.library);
      }
    }
    if (const uint64_t bytes = BytesAt(Resolve(kind.spec).value(), 0);
        bytes > 0)
      table.Add(kind.name, "memcpy of its bytes", MicrosToCopy(bytes));
  }
  table.Print();
}

void RunThreads(Workload& workload) {
  Table table("Two threads, times one's rate");
  const Case one = workload.Usual();
  const Sample& added = workload.ToAdd(one);
  const Load load{.items = added.size()};
  const auto gain = [](const auto& alone, const auto& first,
                       const auto& second) {
    return 2 * Seconds(alone) / Seconds([&] {
             const auto other = std::async(std::launch::async, first);
             second();
           });
  };
  for (int round = 0; round < workload.settings().rounds; ++round) {
    for (const Kind& kind : workload.Kinds(one.size)) {
      if (kind.spec.window || kind.name == "LSH") continue;
      const Local sketches[] = {Ours(kind, added), Ours(kind, added),
                                Ours(kind, added)};
      const auto adds = [&](size_t i) {
        return [&, i] {
          MeasureBlocking(load,
                          [&](Range range) { sketches[i].add(added, range); });
        };
      };
      table.Add(kind.name, "Adds to different sketches",
                gain(adds(0), adds(1), adds(2)));
      const auto queries = [&] {
        MeasureBlocking(load, [&](Range range) {
          sketches[0].ask_each(added.items(range));
        });
      };
      if (sketches[0].ask_each)
        table.Add(kind.name, "Queries of one", gain(queries, queries, queries));
    }
  }
  table.Print();
}

}  // namespace sketchd::bench
