#include "core/sketch/min_hash.h"

#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd {
namespace {

MinHash Of(std::span<const Hash> hashes) {
  MinHash sketch = MinHash::Create({.error = 0.02}).value();
  EXPECT_OK(sketch.Apply({hashes.begin(), hashes.end()}));
  return sketch;
}

TEST(MinHash, SmallSetsAreComparedExactly) {
  const Similarity answer =
      Of({{1, 2, 3, 3}}).SimilarityTo(Of({{2, 3, 4}})).value();
  EXPECT_EQ(answer.jaccard, 0.5);
  EXPECT_EQ(answer.error, 0);
  EXPECT_EQ(answer.in_both.upper, 2U);
  EXPECT_EQ(answer.in_either.lower, 4U);
  EXPECT_EQ(Of({}).SimilarityTo(Of({}))->jaccard, 0);
}

TEST(MinHash, TheErrorAndTheBoundsHoldForSetsOfAnySizeAndOverlap) {
  constexpr int kRuns = 300;
  constexpr size_t kEither = 20'000;
  for (const auto& [first, second] : {std::pair<size_t, size_t>{15'000, 15'000},
                                      {20'000, 200},
                                      {10'000, 10'000},
                                      {20'000, 19'900}}) {
    const size_t both = first + second - kEither;
    const double jaccard = 1.0 * both / kEither;
    double squares = 0;
    int shares_inside = 0;
    int overlaps_inside = 0;
    for (int run = 0; run < kRuns; ++run) {
      const Hashes all = RandomHashes(run, kEither);
      const Similarity answer =
          Of(std::span(all).first(first))
              .SimilarityTo(Of(std::span(all).last(second)))
              .value();
      squares += std::pow(answer.jaccard - jaccard, 2);
      shares_inside += answer.lower <= jaccard && jaccard <= answer.upper;
      overlaps_inside +=
          answer.in_both.lower <= both && both <= answer.in_both.upper;
    }
    EXPECT_LE(std::sqrt(squares / kRuns), 0.02) << jaccard;
    // 95% of the runs, less three standard deviations.
    EXPECT_GE(shares_inside, 274) << jaccard;
    EXPECT_GE(overlaps_inside, 274) << jaccard;
  }
}

}  // namespace
}  // namespace sketchd
