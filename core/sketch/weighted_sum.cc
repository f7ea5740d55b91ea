#include "core/sketch/weighted_sum.h"

namespace sketchd {
namespace {

const TDigestSpec* AsPlainDigest(const SketchSpec& spec) {
  return spec.window ? nullptr : std::get_if<TDigestSpec>(&spec.kind);
}

// By doubling, so that the time grows with the weight's bits.
absl::Status MergeTimes(AnySketch& sum, const AnySketch& term, uint64_t weight,
                        Instant now) {
  if (weight % 2 == 1) SKETCHD_RETURN_IF_ERROR(sum.Merge(term, now));
  if (weight < 2) return absl::OkStatus();
  AnySketch power = term.Clone();
  while ((weight /= 2) > 0) {
    SKETCHD_RETURN_IF_ERROR(power.Merge(power.Clone(), now));
    if (weight % 2 == 1) SKETCHD_RETURN_IF_ERROR(sum.Merge(power, now));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCanHold(const SketchSpec& sum, const SketchSpec& term) {
  return AsPlainDigest(sum) && AsPlainDigest(term) ? absl::OkStatus()
                                                   : CheckSameShape(sum, term);
}

const SketchSpec& FinerOf(const SketchSpec& a, const SketchSpec& b) {
  return AsPlainDigest(a) && AsPlainDigest(b) &&
                 AsPlainDigest(b)->compression > AsPlainDigest(a)->compression
             ? b
             : a;
}

absl::StatusOr<AnySketch> WeightedSum(const SketchSpec& spec,
                                      std::span<const Term> terms,
                                      Instant now) {
  if (terms.size() == 1 && terms[0].weight == 1 && !spec.window &&
      terms[0].sketch.spec() == spec)
    return terms[0].sketch.Clone();
  SKETCHD_ASSIGN_OR_RETURN(AnySketch sum, AnySketch::Create(spec));
  for (const auto& [term, weight] : terms) {
    const TDigest* digest = term.As<TDigest>();
    SKETCHD_RETURN_IF_ERROR(
        digest ? MergeTimes(sum,
                            AnySketch(digest->Converted(*AsPlainDigest(spec))),
                            weight, now)
               : MergeTimes(sum, term, weight, now));
  }
  return sum;
}

}  // namespace sketchd
