// The arithmetic of a t-digest: keeping centroids few, and reading a
// distribution from them.

#ifndef SKETCHD_CORE_SKETCH_CENTROIDS_H_
#define SKETCHD_CORE_SKETCH_CENTROIDS_H_

#include <compare>
#include <cstdint>
#include <vector>

namespace sketchd {

struct Centroid {
  // Weights stay below this bit, which marks a centroid of differing values.
  static constexpr uint64_t kMixed = uint64_t{1} << 63;

  uint64_t weight() const { return weight_and_mark & ~kMixed; }
  bool mixed() const { return weight_and_mark >= kMixed; }
  // A total order, so that sorting has only one result.
  std::partial_ordering operator<=>(const Centroid&) const = default;

  double mean = 0;  // Never -0, which would sort as equal to 0.
  uint64_t weight_and_mark = 0;
};

using Centroids = std::vector<Centroid>;

void Sort(Centroids& centroids);
// Both must be in order of mean, and so is the result.
Centroids Interleave(const Centroids& a, const Centroids& b);

// The most centroids that Compress leaves.
uint64_t MaxCentroids(uint64_t compression);

// Joins equal values in sorted centroids. If more than `compression` are left,
// also joins neighbours, as far as their place in the distribution allows.
void Compress(Centroids& sorted, uint64_t total_weight, uint64_t compression);

// The cumulative distribution of sorted centroids, as a line through points.
class Curve {
 public:
  // There must be at least one centroid.
  Curve(const Centroids& sorted, double min, double max);

  double Quantile(double fraction) const;
  // The least value with more than `weight` at or below it, or the highest.
  double ValueAbove(double weight) const;
  // The value with `place` others before it. It is infinite past either end.
  double ValueAt(double place) const;
  double WeightBelow(double value) const;
  double WeightUpTo(double value) const;

 private:
  struct Point {
    double value;
    double weight;  // At or below the value.
  };
  using Points = std::vector<Point>;

  // Both follow the line that ends at `above`.
  double ValueOn(Points::const_iterator above, double weight) const;
  double WeightOn(Points::const_iterator above, double value) const;

  Points points_;
};

// Gives means of sorted centroids, each in logarithmic time.
class RunningSums {
 public:
  // There must be at least one centroid.
  explicit RunningSums(const Centroids& sorted);

  // Of what lies between two weights.
  double MeanBetween(double low, double high) const;

 private:
  struct Step {
    double mean;
    double weight_before;
    // Each sum starts at the values nearest to 0, so that a huge outlier does
    // not swallow the precision of a band that leaves it out.
    long double sum_before = 0;
  };

  const Step& StepAt(double weight) const;
  long double SumUpTo(double weight) const;

  std::vector<Step> steps_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_CENTROIDS_H_
