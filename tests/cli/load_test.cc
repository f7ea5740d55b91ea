#include "cli/load.h"

#include <set>

#include "server/store/worker_pool.h"
#include "tests/support/checks.h"

namespace sketchd::cli {
namespace {

TEST(Loads, CoverEachItemOnceWithinTheCallsInFlight) {
  WorkerPool workers;
  std::mutex mutex;
  std::vector<int> sent(1'003);
  int under_way = 0;
  const Call call = [&](Range range, client::Callback<absl::Status> done) {
    const std::lock_guard lock(mutex);
    EXPECT_LE(++under_way, 3);
    for (int& times : std::span(sent).subspan(range.first, range.count))
      ++times;
    workers.Post([&, done = std::move(done)]() mutable {
      std::unique_lock lock(mutex);
      --under_way;
      lock.unlock();
      done(absl::OkStatus());
    });
  };
  const Measured measured =
      RunLoad({.items = sent.size(), .per_call = 10, .in_flight = 3}, call)
          .value();
  EXPECT_EQ(sent, std::vector<int>(sent.size(), 1));
  EXPECT_EQ(measured.latencies.size(), 101U);
}

TEST(Loads, StopAtAFailure) {
  int calls = 0;
  const Call call = [&](Range, client::Callback<absl::Status> done) {
    done(NotFound("call {}", ++calls));
  };
  EXPECT_TRUE(Fails(RunLoad({}, call), Code::kNotFound, "call 1"));
  EXPECT_EQ(calls, 1);
}

TEST(Samples, HaveDistinctKeysOfWhichHalfAreAskedAbout) {
  for (const KeyShape shape :
       {KeyShape::kUrl, KeyShape::kShort, KeyShape::kLong}) {
    const Sample added(shape, 1'000);
    const Sample asked(shape, 1'000, Sample::kToAsk);
    std::set<std::string_view> all;
    for (const Sample* sample : {&added, &asked})
      std::ranges::copy(sample->items({0, 1'000}),
                        std::inserter(all, all.end()));
    EXPECT_EQ(all.size(), 1'500U);
  }
}

}  // namespace
}  // namespace sketchd::cli
