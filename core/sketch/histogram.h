// An exponential histogram answers "what value is at this quantile?", and the
// reverse.
//
// Guarantee: each quantile is within a relative error of the true one, at the
//   tails too. The count, minimum and maximum are exact, and the sum has some
//   30 digits. The buckets depend on neither order nor merges. Stats::error is
//   that relative error, which is within the spec's unless the values have
//   filled too many buckets.
// Layout: buckets whose bounds are powers of a root of 2, as in OpenTelemetry
//   and Prometheus, in pages of 16. Only pages with values exist, so a stray
//   value costs one page and no accuracy. Past a limit on pages, each two
//   neighbouring buckets become one.
// Cost: 528 bytes for each doubling that the values span, up to 33 KiB, at an
//   error of 0.01. A value takes two table lookups and no logarithm.
// Paper: Masson, Rim and Lee, "DDSketch".

#ifndef SKETCHD_CORE_SKETCH_HISTOGRAM_H_
#define SKETCHD_CORE_SKETCH_HISTOGRAM_H_

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/sketch/distribution.h"

namespace sketchd {

struct HistogramSpec {
  double error = 0.01;  // The highest relative error of a quantile.

  static constexpr std::array kFieldNames = {"error"};
  bool operator==(const HistogramSpec&) const = default;
};

// Models Mergeable; concepts.h has the contract of the uncommented methods.
class Histogram {
 public:
  using Spec = HistogramSpec;
  using Input = WeightedValues;
  using Receipt = Nothing;
  using Question = DistributionQuestion;  // One that passes its Check.
  using Answer = Distribution;
  static constexpr std::string_view kName = "histogram";

  static absl::StatusOr<Histogram> Create(const Spec& spec);

  // Takes a weight for each value, or none for all 1. Refuses NaN and infinity.
  absl::Status Add(std::span<const double> values,
                   std::span<const uint64_t> weights = {});
  absl::StatusOr<Distribution> Describe(const Question& question) const;
  absl::Status Merge(const Histogram& other);

  absl::StatusOr<Nothing> Apply(const WeightedValues& input);
  static absl::StatusOr<Distribution> Ask(Union<Histogram> histograms,
                                          const Question& question);
  static double ErrorOf(Union<Histogram> histograms);

  const Spec& spec() const { return spec_; }
  Stats stats() const;
  Fill fill() const { return {pages_.size(), pages_.size()}; }

  static absl::StatusOr<Spec> Resolve(const Spec& spec);
  static std::string Guarantee(const Spec& spec);
  static absl::Status CheckSameShape(const Spec& a, const Spec& b);
  static absl::StatusOr<uint64_t> LoadOf(const Spec& spec,
                                         const WeightedValues& input);
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static Histogram Load(const Spec& spec, Reader& reader);

 private:
  // A bucket and its sign, in the order of the values.
  using Key = int32_t;
  static constexpr int kPageBits = 4;
  using Page = std::array<uint64_t, 1 << kPageBits>;

  // The sum of two doubles, which has twice the digits of one.
  struct Sum {
    void Add(double value);
    // An overflow leaves infinity, and nothing that differs between CPUs.
    void Settle();

    double high = 0;
    double low = 0;
  };

  explicit Histogram(const Spec& spec);

  uint64_t& WeightAt(Key key);
  void ForEachBucket(auto visit) const;
  // Adds the other's buckets, which must be at least as fine as these.
  void AddBuckets(const Histogram& other);
  void Coarsen(int scale);
  void CoarsenUntilItFits();
  // With no check of shape or weight.
  void Unite(const Histogram& other);
  Distribution Summarize(const Question& question) const;

  Spec spec_;
  int scale_;  // There are 2^scale buckets to each doubling.
  uint32_t max_pages_;
  uint64_t items_ = 0;
  uint64_t total_weight_ = 0;
  uint64_t zeros_ = 0;
  double min_ = HUGE_VAL;
  double max_ = -HUGE_VAL;
  Sum sum_;
  std::vector<Key> numbers_;  // Of each page, in rising order.
  std::vector<Page> pages_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_HISTOGRAM_H_
