#include "server/store/workspace.h"

#include <atomic>
#include <latch>
#include <thread>

#include "tests/support/checks.h"

namespace sketchd {
namespace {

TEST(Workspace, RunsWhatFitsAndTwoMoreAndThenTheRest) {
  constexpr int kQueries = 12;
  constexpr int kAtOnce = 3 + Workspace::kExtraPlaces;
  Workspace workspace(100);
  std::atomic<int> started = 0;
  std::latch finish(1);
  std::vector<std::jthread> queries(kQueries);
  for (std::jthread& query : queries) {
    query = std::jthread([&] {
      EXPECT_OK(workspace.Run(30, [&] {
        ++started;
        finish.wait();
        return absl::OkStatus();
      }));
    });
  }
  EXPECT_TRUE(Eventually([&] { return started >= kAtOnce; }));
  EXPECT_OK(workspace.Run(10, absl::OkStatus));
  EXPECT_EQ(started, kAtOnce);
  finish.count_down();
  queries.clear();
  EXPECT_EQ(started, kQueries);
  EXPECT_OK(workspace.Run(1'000, absl::OkStatus));
}

}  // namespace
}  // namespace sketchd
