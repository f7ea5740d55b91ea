// A t-digest answers "what value is at this quantile?", and the reverse.
//
// Guarantee: the count, minimum and maximum are exact, and so is every answer
//   while there are at most `compression` distinct values. After that, answers
//   are interpolated, most finely at the tails. Stats::error is twice the
//   share of the heaviest centroid that mixes values: a cautious estimate of
//   the error in rank, since t-digests have no proven bound.
// Layout: sorted centroids, and a buffer of values that are not yet among them.
//   A centroid knows whether all of its values are equal, so repeated values
//   stay a step and are not smeared.
// Cost: about 9 KB by default, and a share of a sort for each value.
// Paper: Dunning and Ertl, "Computing Extremely Accurate Quantiles Using
//   t-Digests".

#ifndef SKETCHD_CORE_SKETCH_T_DIGEST_H_
#define SKETCHD_CORE_SKETCH_T_DIGEST_H_

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/sketch/distribution.h"

namespace sketchd {

struct TDigestSpec {
  uint64_t compression = 200;  // Size and accuracy grow with it.

  static constexpr std::array kFieldNames = {"compression"};
  bool operator==(const TDigestSpec&) const = default;
};

// Models Mergeable; concepts.h has the contract of the uncommented methods.
class TDigest {
 public:
  using Spec = TDigestSpec;
  using Input = WeightedValues;
  using Receipt = Nothing;
  using Question = DistributionQuestion;  // One that passes its Check.
  using Answer = Distribution;
  static constexpr std::string_view kName = "tdigest";
  static constexpr uint64_t kMinCompression = 10;

  static absl::StatusOr<TDigest> Create(const Spec& spec);

  // Takes a weight for each value, or none for all 1. Refuses NaN and infinity.
  absl::Status Add(std::span<const double> values,
                   std::span<const uint64_t> weights = {});
  absl::StatusOr<Distribution> Describe(const Question& question) const;
  absl::Status Merge(const TDigest& other);
  // The same values under another resolved spec.
  TDigest Converted(const Spec& spec) const;

  absl::StatusOr<Nothing> Apply(const WeightedValues& input);
  static Distribution Ask(Union<TDigest> digests, const Question& question);
  static double ErrorOf(Union<TDigest> digests);

  const Spec& spec() const { return spec_; }
  Stats stats() const;
  Dimensions dimensions() const;
  Fill fill() const;

  static absl::StatusOr<Spec> Resolve(const Spec& spec);
  static std::string Guarantee(const Spec& spec);
  static absl::Status CheckSameShape(const Spec& a, const Spec& b);
  static absl::StatusOr<uint64_t> LoadOf(const Spec& spec,
                                         const WeightedValues& input);
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static TDigest Load(const Spec& spec, Reader& reader);

 private:
  explicit TDigest(const Spec& spec) : spec_(spec) {}

  void Unite(const TDigest& other);
  void Flush();

  Spec spec_;
  uint64_t items_ = 0;
  uint64_t total_weight_ = 0;
  double min_ = HUGE_VAL;
  double max_ = -HUGE_VAL;
  Centroids sorted_;
  Centroids buffer_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_T_DIGEST_H_
