#include "core/sketch/weighted_sum.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace sketchd {
namespace {

const TDigestSpec* AsPlainDigest(const SketchSpec& spec) {
  return spec.window ? nullptr : std::get_if<TDigestSpec>(&spec.kind);
}

// Each sketch that has items, once.
absl::StatusOr<std::vector<std::pair<const AnySketch*, uint64_t>>> Distinct(
    std::span<const Term> terms, Instant now) {
  std::vector<std::pair<const AnySketch*, uint64_t>> distinct;
  absl::flat_hash_map<const AnySketch*, size_t> places;
  for (const auto& [sketch, weight] : terms) {
    if (sketch.stats(now).items == 0) continue;
    const auto [place, is_new] = places.try_emplace(&sketch, distinct.size());
    if (is_new) distinct.emplace_back(&sketch, 0);
    uint64_t& sum = distinct[place->second].second;
    SKETCHD_ASSIGN_OR_RETURN(sum, CheckedSum(sum, weight));
  }
  return distinct;
}

absl::Status MergeInto(AnySketch& sum, const AnySketch& term, Instant now) {
  const TDigest* digest = term.As<TDigest>();
  return digest
             ? sum.Merge(
                   AnySketch(digest->Converted(sum.As<TDigest>()->spec())), now)
             : sum.Merge(term, now);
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
  SKETCHD_ASSIGN_OR_RETURN(const auto distinct, Distinct(terms, now));
  // From the weights' highest bit down, doubling the sum at each.
  bool is_empty = true;
  for (int bit = 63; bit >= 0; --bit) {
    if (!is_empty) SKETCHD_RETURN_IF_ERROR(sum.Merge(sum.Clone(), now));
    for (const auto& [term, weight] : distinct) {
      if ((weight >> bit & 1) == 0) continue;
      SKETCHD_RETURN_IF_ERROR(MergeInto(sum, *term, now));
      is_empty = false;
    }
  }
  return sum;
}

}  // namespace sketchd
