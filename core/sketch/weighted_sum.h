// Merges that count a sketch several times, or change a compression.

#ifndef SKETCHD_CORE_SKETCH_WEIGHTED_SUM_H_
#define SKETCHD_CORE_SKETCH_WEIGHTED_SUM_H_

#include <span>

#include "core/sketch/any_sketch.h"

namespace sketchd {

struct Term {
  const AnySketch& sketch;
  uint64_t weight = 1;  // How many times its items count.
};

// As CheckSameShape, except that t-digests without a window may differ in their
// compression.
absl::Status CheckCanHold(const SketchSpec& sum, const SketchSpec& term);

// `a`, or of two t-digests the one that loses less.
const SketchSpec& FinerOf(const SketchSpec& a, const SketchSpec& b);

// A new sketch with the items of all terms, each of which passes CheckCanHold.
// One term of weight 1 with that very spec may be of any kind.
absl::StatusOr<AnySketch> WeightedSum(const SketchSpec& spec,
                                      std::span<const Term> terms, Instant now);

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_WEIGHTED_SUM_H_
