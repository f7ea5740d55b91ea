#include "core/sketch/histogram.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "core/sketch/any_sketch.h"
#include "tests/support/checks.h"

namespace sketchd {
namespace {

Histogram HistogramOf(std::span<const double> values, HistogramSpec spec = {}) {
  Histogram histogram = Histogram::Create(spec).value();
  EXPECT_OK(histogram.Add(values));
  return histogram;
}

// Holds every quantile to the error that the histogram states, and returns
// that.
double CheckEveryQuantile(const Histogram& histogram,
                          std::vector<double> values) {
  std::ranges::sort(values);
  DistributionQuestion question;
  for (size_t place = 0; place < values.size(); ++place)
    question.quantiles.push_back((place + 0.5) / values.size());
  const Distribution answer = histogram.Describe(question).value();
  size_t wrong = 0;
  for (size_t place = 0; place < values.size(); ++place)
    wrong += std::abs(answer.quantiles[place] - values[place]) >
             answer.relative_error * (1 + 1e-9) * std::abs(values[place]);
  EXPECT_EQ(wrong, 0U);
  EXPECT_EQ(answer.min, values.front());
  EXPECT_EQ(answer.max, values.back());
  EXPECT_EQ(answer.relative_error, histogram.stats().error);
  return answer.relative_error;
}

TEST(Histogram, EveryQuantileIsWithinTheErrorThroughTailsZerosAndStrays) {
  std::mt19937_64 random(1);
  std::lognormal_distribution latency(3.0, 1.5);
  std::vector<double> values = {0,
                                0,
                                -0.0,
                                1e-300,
                                1e300,
                                -std::numeric_limits<double>::max(),
                                std::numeric_limits<double>::denorm_min()};
  for (int i = 0; i < 20'000; ++i)
    values.push_back(latency(random) * (i % 1'000 == 0 ? 1e4
                                        : i % 7 == 0   ? -1
                                                       : 1));
  for (const double error : {0.0004, 0.01, 0.05, 0.5})
    EXPECT_LE(CheckEveryQuantile(HistogramOf(values, {error}), values), error);
}

TEST(Histogram, TooWideARangeCoarsensItInBoundedMemoryWhateverTheOrder) {
  std::mt19937_64 random(2);
  std::vector<double> values;
  for (int i = 0; i < 20'000; ++i)
    values.push_back(std::ldexp(1 + (random() % 1'000) / 1e3,
                                static_cast<int>(random() % 400) - 200));
  const Histogram whole = HistogramOf(values);
  EXPECT_NEAR(CheckEveryQuantile(whole, values), 0.043, 0.001);
  EXPECT_LE(whole.stats().bytes, 33U << 10);

  // Each part is fine by itself.
  std::ranges::sort(values);
  std::vector<Histogram> parts;
  for (size_t first = 0; first < values.size(); first += 2'000)
    parts.push_back(HistogramOf(std::span(values).subspan(first, 2'000)));
  Histogram merged = HistogramOf({});
  std::vector<const Histogram*> all;
  for (const Histogram& part : parts) {
    EXPECT_LT(part.stats().error, 0.01);
    ASSERT_OK(merged.Merge(part));
    all.push_back(&part);
  }
  const auto expected =
      whole.Describe({.with_buckets = true})->buckets->positive;
  EXPECT_EQ(merged.Describe({.with_buckets = true})->buckets->positive,
            expected);
  EXPECT_EQ(Histogram::Ask(all, {.with_buckets = true})->buckets->positive,
            expected);
  EXPECT_EQ(Histogram::ErrorOf(all), whole.stats().error);
}

TEST(Histogram, BucketsHaveTheirUpperBoundsAsInOpenTelemetry) {
  const Buckets buckets = *HistogramOf({{1, 1.01, 2, 0.5, 3, -4, 0}})
                               .Describe({.with_buckets = true})
                               ->buckets;
  using Side = std::vector<Buckets::Bucket>;
  EXPECT_EQ(buckets.scale, 6);
  EXPECT_EQ(buckets.zeros, 1U);
  EXPECT_EQ(buckets.positive,
            Side({{-65, 1}, {-1, 1}, {0, 1}, {63, 1}, {101, 1}}));
  EXPECT_EQ(buckets.negative, Side({{127, 1}}));
}

TEST(Histogram, TheSumLosesNothingToRounding) {
  Histogram histogram = HistogramOf({{1e16, 1, 1, 1}});
  ASSERT_OK(histogram.Merge(HistogramOf({{0.25, -1e16}})));
  ASSERT_OK(histogram.Add({{0.5}}, {{3}}));
  const Distribution answer = histogram.Describe({}).value();
  EXPECT_EQ(answer.sum, 4.75);
  EXPECT_EQ(answer.total_weight, 9U);

  const Histogram huge = HistogramOf({{1e308, 1.5e308}});
  EXPECT_EQ(huge.Describe({})->sum, HUGE_VAL);
  EXPECT_EQ(HistogramOf({{-1e308, -1e308}}).Describe({})->sum, -HUGE_VAL);
  EXPECT_NEAR(huge.Describe({})->mean, 1.25e308, 1e306);
  EXPECT_OK(AnySketch::Import(AnySketch(huge).Export()));
}

TEST(Histogram, ARankCountsTheValuesThatEqualIt) {
  for (int limit = -200; limit <= 200; ++limit) {
    const double value = limit;
    EXPECT_EQ(HistogramOf({{-500, value, value, 500}})
                  .Describe({.ranks = {-501, value, 500}})
                  ->ranks,
              std::vector<double>({0, 0.75, 1}))
        << limit;
  }
}

TEST(Histogram, BadValuesAreRefusedWhole) {
  Histogram histogram = HistogramOf({{5}});
  EXPECT_TRUE(Fails(histogram.Add({{1, std::nan("")}}), Code::kInvalidArgument,
                    "finite"));
  EXPECT_TRUE(
      Fails(histogram.Add({{1}}, {{uint64_t{1} << 63}}), Code::kOutOfRange));
  EXPECT_EQ(histogram.Describe({{0, 0.5, 1}})->quantiles,
            std::vector<double>(3, 5));
}

}  // namespace
}  // namespace sketchd
