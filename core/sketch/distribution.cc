#include "core/sketch/distribution.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.h"

namespace sketchd {

absl::Status DistributionQuestion::Check() const {
  for (const double fraction : quantiles) {
    if (fraction >= 0 && fraction <= 1) continue;
    return InvalidArgument(
        "a quantile must be from 0 to 1, not {}; p99 is 0.99",
        FormatNumber(fraction));
  }
  for (const Band& band : trimmed_means) {
    if (band.low >= 0 && band.low < band.high && band.high <= 1) continue;
    return InvalidArgument(
        "a trimmed mean needs 0 <= low < high <= 1, not {} and {}",
        FormatNumber(band.low), FormatNumber(band.high));
  }
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::ranges::any_of(ranks, is_nan) ||
      std::ranges::any_of(mid_ranks, is_nan))
    return InvalidArgument("NaN has no rank");
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> CheckedWeight(uint64_t a, uint64_t b) {
  if (b < Centroid::kMixed - a) return a + b;
  return OutOfRange("the sketch's weight would pass {}; start a new one",
                    FormatCount(Centroid::kMixed - 1));
}

absl::StatusOr<uint64_t> WeightOf(const WeightedValues& input) {
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t weight,
                           TotalWeight(input.weights, input.values.size()));
  for (const double value : input.values) {
    if (!std::isfinite(value))
      return InvalidArgument("a value must be finite, not {}",
                             FormatNumber(value));
  }
  return CheckedWeight(0, weight);
}

void AnswerFrom(const Centroids& sorted, double scale,
                const DistributionQuestion& question, Distribution& answer) {
  const Curve curve(sorted, answer.min, answer.max);
  const double held = curve.WeightUpTo(HUGE_VAL);
  for (const double q : question.quantiles)
    answer.quantiles.push_back(question.upper_quantiles
                                   ? curve.ValueAbove(q * held)
                                   : curve.Quantile(q));
  for (const double value : question.ranks)
    answer.ranks.push_back(curve.WeightUpTo(value) / held);
  for (const double value : question.mid_ranks)
    answer.mid_ranks.push_back(scale * std::midpoint(curve.WeightBelow(value),
                                                     curve.WeightUpTo(value)));
  for (const int64_t place : question.places)
    answer.places.push_back(curve.ValueAt(static_cast<double>(place) / scale +
                                          (place < 0 ? held : 0)));
  if (!question.trimmed_means.empty()) {
    const RunningSums sums(sorted);
    for (const Band& band : question.trimmed_means)
      answer.trimmed_means.push_back(sums.MeanBetween(
          std::floor(band.low * held), std::ceil(band.high * held)));
  }
}

}  // namespace sketchd
