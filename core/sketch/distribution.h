// What the kinds that answer quantiles take and say.

#ifndef SKETCHD_CORE_SKETCH_DISTRIBUTION_H_
#define SKETCHD_CORE_SKETCH_DISTRIBUTION_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "core/sketch/centroids.h"
#include "core/sketch/common.h"

namespace sketchd {

struct WeightedValues {
  SmallVector<double> values;
  Weights weights;  // One for each value, or none for all 1.
};

// The values from one fraction of the weight to a higher one.
struct Band {
  double low = 0;
  double high = 1;
};

struct DistributionQuestion {
  // INVALID_ARGUMENT unless the fractions are in [0, 1] and no value is NaN.
  absl::Status Check() const;

  std::vector<double> quantiles;  // Fractions to find the values of.
  std::vector<double> ranks;      // Values to find the fractions of.
  // Where a fraction falls between two values, give the higher.
  bool upper_quantiles = false;
  std::vector<double> mid_ranks;  // Values to find the weight below.
  // Places to find the values at: from 0 for the lowest, or down from -1 for
  // the highest.
  std::vector<int64_t> places;
  std::vector<Band> trimmed_means;
  bool with_buckets = false;  // Only a histogram has them.
};

// A histogram's counts. Bucket i has the magnitudes over 2^(i / 2^scale), up to
// where the next starts, as in OpenTelemetry.
struct Buckets {
  struct Bucket {
    int32_t index = 0;
    uint64_t weight = 0;
    bool operator==(const Bucket&) const = default;
  };

  int32_t scale = 0;
  uint64_t zeros = 0;
  // Those that are not empty, by rising index.
  std::vector<Bucket> positive;
  std::vector<Bucket> negative;
};

// If the total weight is 0, the lists are empty and the rest means nothing.
struct Distribution {
  // The least value with at least that fraction of the weight at or below it.
  std::vector<double> quantiles;
  std::vector<double> ranks;  // The fraction at or below each value.
  uint64_t total_weight = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double error = 0;  // A cautious estimate of the error in rank.
  // The weight below each value, and half of that which equals it.
  std::vector<double> mid_ranks;
  std::vector<double> places;         // Infinite past either end.
  std::vector<double> trimmed_means;  // A value on a band's edge counts.
  double sum = 0;                     // Infinite if it has overflowed.
  // Of a histogram: how far a quantile may be from the true one, as a share of
  // it.
  double relative_error = 0;
  std::optional<Buckets> buckets;
};

// OUT_OF_RANGE if a sketch cannot hold the sum.
absl::StatusOr<uint64_t> CheckedWeight(uint64_t a, uint64_t b);
// The weight that the input adds. It must have only finite values.
absl::StatusOr<uint64_t> WeightOf(const WeightedValues& input);

// Fills in the lists that the question asks for. `answer` must have its minimum
// and maximum, and the centroids stand for `scale` times their weight.
void AnswerFrom(const Centroids& sorted, double scale,
                const DistributionQuestion& question, Distribution& answer);

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_DISTRIBUTION_H_
