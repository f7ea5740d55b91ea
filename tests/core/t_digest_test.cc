#include "core/sketch/t_digest.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/checks.h"

namespace sketchd {
namespace {

using testing::Each;
using testing::ElementsAre;
using Values = std::vector<double>;
using Weights = std::vector<uint64_t>;

TDigest DigestOf(std::span<const double> values, const Weights& weights = {}) {
  TDigest digest = TDigest::Create({}).value();
  EXPECT_OK(digest.Add(values, weights));
  return digest;
}

Values Quantiles(const TDigest& digest, const Values& fractions) {
  return digest.Describe({fractions}).value().quantiles;
}

Values EveryFraction() {
  Values fractions(2'001);
  for (size_t i = 0; i < fractions.size(); ++i) fractions[i] = i / 2'000.0;
  return fractions;
}

TEST(TDigest, AMillionLogNormalValuesFitTenKilobytes) {
  for (uint64_t seed = 0; seed < 1 + Scaled(4); ++seed) {
    std::mt19937_64 random(seed);
    std::lognormal_distribution<> latency;
    Values values(1'000'000);
    std::ranges::generate(values, [&] { return latency(random); });
    const TDigest digest = DigestOf(values);
    std::ranges::sort(values);

    const Distribution answer =
        digest.Describe({{0.5, 0.99}, {values[989'999]}}).value();
    const auto rank = [&](double value) {
      return (std::ranges::upper_bound(values, value) - values.begin()) / 1e6;
    };
    EXPECT_NEAR(rank(answer.quantiles[0]), 0.5, 1e-3);
    EXPECT_NEAR(rank(answer.quantiles[1]), 0.99, 1e-4);
    EXPECT_NEAR(answer.ranks[0], 0.99, 1e-4);
    EXPECT_EQ(answer.min, values.front());
    EXPECT_EQ(answer.max, values.back());
    EXPECT_NEAR(answer.mean, std::reduce(values.begin(), values.end()) / 1e6,
                1e-12);
    EXPECT_LT(digest.stats().bytes, 10'000U);
    EXPECT_TRUE(std::ranges::is_sorted(Quantiles(digest, EveryFraction())));
  }
}

TEST(TDigest, OneValueIsEveryQuantileAndNoneIsEmpty) {
  EXPECT_THAT(Quantiles(DigestOf({{42.5}}), EveryFraction()), Each(42.5));
  const Distribution empty = DigestOf({}).Describe({{0.5}, {1}}).value();
  EXPECT_EQ(empty.total_weight, 0U);
  EXPECT_TRUE(empty.quantiles.empty() && empty.ranks.empty());
}

TEST(TDigest, RepeatedValuesStayStepsHoweverTheyArrive) {
  std::mt19937_64 random(1);
  for (const uint64_t scale : {1, 1'000}) {
    Values values(26 * scale, 1000);
    values.insert(values.end(), 11 * scale, 3000);
    values.insert(values.end(), 2 * scale, 9000);
    for (int order = 0; order < 20; ++order) {
      std::ranges::shuffle(values, random);
      TDigest merged = DigestOf(std::span(values).first(20));
      ASSERT_OK(merged.Merge(DigestOf(std::span(values).subspan(20))));
      for (const TDigest& digest :
           {DigestOf(values), merged,
            DigestOf({{9000, 1000, 3000}},
                     {2 * scale, 26 * scale, 11 * scale})}) {
        EXPECT_THAT(Quantiles(digest, {0.9, 0.95}), ElementsAre(3000, 9000));
      }
    }
  }
}

TEST(TDigest, FewValuesGiveTheirNearestRank) {
  Values values(100);
  std::iota(values.begin(), values.end(), 1);
  const Distribution answer =
      DigestOf(values).Describe({{0, 0.07, 0.5, 1}, {0, 7, 7.5}}).value();
  EXPECT_THAT(answer.quantiles, ElementsAre(1, 7, 50, 100));
  EXPECT_THAT(answer.ranks, ElementsAre(0, 0.07, 0.07));
}

TEST(TDigest, ExtremeValuesAndWeightsGiveFiniteOrderedAnswers) {
  std::mt19937_64 random(1);
  Values values = {-1.7e308, 1.7e308};
  while (values.size() < 5'000) {
    values.push_back((random() % 2 == 0 ? 1e299 : -1e299) *
                     (1.6e9 + random() % 100'000'000));
  }
  const TDigest digest =
      DigestOf(values, Weights(values.size(), uint64_t{1} << 50));
  const Distribution answer = TDigest::Ask(
      {{&digest, &digest, &digest, &digest}}, {EveryFraction(), {0}});
  EXPECT_TRUE(std::ranges::is_sorted(answer.quantiles));
  EXPECT_THAT(answer.quantiles, Each(testing::AllOf(testing::Ge(-1.7e308),
                                                    testing::Le(1.7e308))));
  EXPECT_NEAR(answer.ranks[0], 0.5, 0.05);
  EXPECT_TRUE(std::isfinite(answer.mean));
}

TEST(TDigest, RefusesWhatIsNotANumberWithoutChanging) {
  TDigest digest = DigestOf({{1.0}});
  for (const double bad : {std::nan(""), HUGE_VAL, -HUGE_VAL}) {
    EXPECT_TRUE(
        Fails(digest.Add({{2, bad}}), Code::kInvalidArgument, "finite"));
    EXPECT_TRUE(Fails(digest.Describe({{bad}}), Code::kInvalidArgument));
  }
  EXPECT_TRUE(
      Fails(digest.Add({{2.0}}, Weights{INT64_MAX}), Code::kOutOfRange));
  EXPECT_EQ(digest.Describe({})->max, 1);
}

TEST(TDigest, GivesPlacesMidRanksAndTrimmedMeans) {
  const Distribution answer =
      DigestOf(Values{1, 2, 2, 4, 1e300, -1e300})
          .Describe({.quantiles = {0, 0.5, 4.0 / 6, 1},
                     .upper_quantiles = true,
                     .mid_ranks = {0, 2, 3},
                     .places = {1, 3, 4, 6, -2, -6, -7},
                     .trimmed_means = {{0.2, 0.8}, {0.5, 0.7}}})
          .value();
  EXPECT_THAT(answer.quantiles, ElementsAre(-1e300, 2, 4, 1e300));
  EXPECT_THAT(answer.mid_ranks, ElementsAre(1, 3, 4));
  EXPECT_THAT(answer.places,
              ElementsAre(1, 2, 4, HUGE_VAL, 4, -1e300, -HUGE_VAL));
  EXPECT_THAT(answer.trimmed_means, ElementsAre(2.25, 3));
  EXPECT_TRUE(
      Fails(DigestOf(Values{1}).Describe({.trimmed_means = {{0.5, 0.5}}}),
            Code::kInvalidArgument, "low < high"));
}

TEST(TDigest, PlacesAndTrimmedMeansStayCloseOnceItInterpolates) {
  Values values(100'000);
  std::ranges::iota(values, 0);
  std::ranges::shuffle(values, std::mt19937_64(1));
  const TDigest digest = DigestOf(values);
  for (const TDigest& one : {digest, digest.Converted({50})}) {
    const Distribution answer = one.Describe({.mid_ranks = {30'000},
                                              .places = {0, 30'000, -1},
                                              .trimmed_means = {{0.1, 0.3}}})
                                    .value();
    EXPECT_THAT(answer.mid_ranks,
                ElementsAre(testing::DoubleNear(30'000, 200)));
    EXPECT_THAT(answer.places,
                ElementsAre(0, testing::DoubleNear(30'000, 200), 99'999));
    EXPECT_THAT(answer.trimmed_means,
                ElementsAre(testing::DoubleNear(20'000, 300)));
  }
}

}  // namespace
}  // namespace sketchd
