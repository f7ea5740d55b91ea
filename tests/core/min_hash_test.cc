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

TEST(MinHash, ASmallSetHasNoMoreInALargeOneThanItHas) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Hashes all = RandomHashes(seed, 100'000);
    const Similarity answer =
        Of(std::span(all).first(150)).SimilarityTo(Of(all)).value();
    for (const DistinctCount& count : {answer.in_both, answer.in_either}) {
      EXPECT_LE(count.lower, count.estimate);
      EXPECT_LE(count.estimate, count.upper);
    }
    EXPECT_LE(answer.in_both.upper, 150U);
    EXPECT_LE(answer.in_either.upper, 100'150U);
    EXPECT_LE(answer.lower, answer.jaccard);
    EXPECT_LE(answer.jaccard, answer.upper);
    EXPECT_LE(answer.upper, 150.0 / answer.in_either.lower);
  }
}

// Three sets that step along by a quarter, less a fourth.
TEST(MinHash, AnOverlapsBoundsHoldNineteenTimesInTwenty) {
  constexpr int kRuns = 200;
  for (const uint64_t size : {40, 4'000}) {
    int held = 0;
    double width = 0;
    for (uint64_t run = 0; run < kRuns; ++run) {
      const auto set_of = [&](uint64_t first, uint64_t count) {
        MinHash set = MinHash::Create({.error = 0.05}).value();
        Hashes hashes;
        for (uint64_t i = first; i < first + count; ++i)
          hashes.push_back(Mix(run << 32 | i));
        EXPECT_OK(set.Apply(hashes));
        return set;
      };
      const std::array sets = {set_of(0, size), set_of(size / 4, size),
                               set_of(size / 2, size),
                               set_of(size / 10 * 9, size)};
      const std::vector<Sketches<MinHash>> all = {
          {&sets[0]}, {&sets[1]}, {&sets[2]}};
      const DistinctCount count = MinHash::Overlap(all, {{&sets[3]}});
      const uint64_t truth = size / 10 * 4;
      held += count.lower <= truth && truth <= count.upper;
      width += static_cast<double>(count.upper - count.lower) / truth / kRuns;
    }
    EXPECT_GE(held, 0.95 * kRuns) << size;
    // About 40 sampled items give four standard errors of 1 / sqrt(40).
    EXPECT_NEAR(width, size == 40 ? 0 : 0.63, 0.05);
  }
}

}  // namespace
}  // namespace sketchd
