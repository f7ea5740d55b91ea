#include "core/sketch/min_hash.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <iterator>
#include <ranges>

#include "core/base/sort.h"
#include "core/base/text.h"

namespace sketchd {
namespace {

constexpr double kMinError = 0.001;
constexpr double kMaxError = 0.1;

uint64_t MaxHashes(const MinHashSpec& spec) {
  return static_cast<uint64_t>(std::ceil(0.25 / spec.error / spec.error)) + 1;
}

std::span<const Hash> UpTo(std::span<const Hash> sorted, Hash last) {
  return {sorted.begin(), std::ranges::upper_bound(sorted, last)};
}

// The count behind a sample that took each item whose hash is at most `last`.
// The bounds are those of a Poisson count, at two standard deviations.
DistinctCount ScaleUp(uint64_t sampled, Hash last) {
  if (last == UINT64_MAX) return {sampled, sampled, sampled, 0};
  const double scale = 0x1p64 / (static_cast<double>(last) + 1);
  const auto count = static_cast<double>(sampled);
  const double root = std::sqrt(count + 1);
  return {ToCount(std::round(count * scale)),
          std::max(sampled, ToCount((root - 1) * (root - 1) * scale)),
          ToCount(std::ceil((root + 1) * (root + 1) * scale)),
          1 / std::sqrt(std::max(count, 1.0))};
}

}  // namespace

absl::StatusOr<MinHashSpec> MinHash::Resolve(const Spec& spec) {
  if (spec.error >= kMinError && spec.error <= kMaxError) return spec;
  return InvalidArgument("error must be from {} to {}, not {}",
                         FormatNumber(kMinError), FormatNumber(kMaxError),
                         FormatNumber(spec.error));
}

absl::StatusOr<MinHash> MinHash::Create(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  return MinHash(spec);
}

std::string MinHash::Guarantee(const Spec& spec) {
  return std::format(
      "Compares sets of up to {} items exactly, and larger ones with a "
      "standard error of at most {} in {}.",
      FormatCount(MaxHashes(spec) - 1), FormatNumber(spec.error),
      FormatBytes(static_cast<double>(BytesAt(spec, UINT64_MAX))));
}

absl::Status MinHash::CheckSameShape(const Spec& a, const Spec& b) {
  Spec like_b = a;
  if (MaxHashes(a) == MaxHashes(b)) like_b.error = b.error;
  return CheckSameFields(like_b, b);
}

uint64_t MinHash::BytesAt(const Spec& spec, uint64_t load) {
  return std::min(load, MaxHashes(spec)) * sizeof(Hash);
}

absl::Status MinHash::Add(Items items) {
  return Apply(HashItems(items, spec_.ignore_case)).status();
}

absl::StatusOr<Nothing> MinHash::Apply(const Hashes& hashes) {
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, hashes.size()));
  Insert(hashes);
  return Nothing();
}

Hash MinHash::LastSampled() const {
  return lowest_.size() < MaxHashes(spec_) ? UINT64_MAX : lowest_.back() - 1;
}

uint64_t MinHash::MostDistinct() const {
  return LastSampled() == UINT64_MAX
             ? lowest_.size()
             : std::max<uint64_t>(items_, lowest_.size());
}

// In helpings, so that a large input is soon judged against a full sample.
void MinHash::Insert(std::span<const Hash> hashes) {
  const uint64_t most = MaxHashes(spec_);
  for (auto next = hashes.begin(); next != hashes.end();) {
    const Hash last = LastSampled();
    Hashes fresh;
    while (fresh.size() < most) {
      next = std::find_if(next, hashes.end(),
                          [last](Hash hash) { return hash <= last; });
      if (next == hashes.end()) break;
      fresh.push_back(*next++);
    }
    if (fresh.empty()) continue;
    SortNumbers(fresh);
    Unite({fresh.begin(), std::ranges::unique(fresh).begin()});
  }
}

// In place and from the top, so that a few new hashes cost a few block moves.
void MinHash::Unite(std::span<const Hash> rising) {
  std::vector<std::pair<size_t, Hash>>
      arrivals;  // Each with the number of ours below it.
  const size_t most = MaxHashes(spec_);
  for (const Hash hash : rising) {
    const size_t below =
        std::ranges::lower_bound(lowest_, hash) - lowest_.begin();
    if (below + arrivals.size() >= most) break;
    if (below == lowest_.size() || lowest_[below] != hash)
      arrivals.emplace_back(below, hash);
  }
  size_t end = std::min(lowest_.size(), most - arrivals.size());
  const size_t size = end + arrivals.size();
  if (size > lowest_.capacity())
    lowest_.reserve(std::min(size + size / 8, most));
  lowest_.resize(size);
  Hash* const hashes = lowest_.data();
  for (; !arrivals.empty(); arrivals.pop_back()) {
    const auto [below, hash] = arrivals.back();
    std::move_backward(hashes + below, hashes + end,
                       hashes + end + arrivals.size());
    hashes[below + arrivals.size() - 1] = hash;
    end = below;
  }
}

absl::Status MinHash::Merge(const MinHash& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, other.items_));
  Unite(other.lowest_);
  return absl::OkStatus();
}

MinHash MinHash::United(Union<MinHash> sketches) {
  MinHash all(sketches.empty() ? Spec() : sketches[0]->spec_);
  for (const MinHash* sketch : sketches) {
    all.lowest_.empty() ? void(all.lowest_ = sketch->lowest_)
                        : all.Unite(sketch->lowest_);
    AddSaturating(all.items_, sketch->items_);
  }
  return all;
}

DistinctCount MinHash::Ask(Union<MinHash> sketches, Nothing /*question*/) {
  const MinHash all = United(sketches);
  return ScaleUp(UpTo(all.lowest_, all.LastSampled()).size(), all.LastSampled())
      .Within(all.lowest_.size(), all.MostDistinct());
}

absl::StatusOr<Similarity> MinHash::SimilarityTo(const MinHash& other) const {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  return Compare({{this}}, {{&other}});
}

Similarity MinHash::Compare(Union<MinHash> a, Union<MinHash> b) {
  const MinHash first = United(a);
  const MinHash second = United(b);
  const Hash last = std::min(first.LastSampled(), second.LastSampled());
  const std::span<const Hash> in_first = UpTo(first.lowest_, last);
  const std::span<const Hash> in_second = UpTo(second.lowest_, last);
  Hashes in_both;
  std::ranges::set_intersection(in_first, in_second,
                                std::back_inserter(in_both));
  const uint64_t in_either =
      in_first.size() + in_second.size() - in_both.size();
  if (in_either == 0) return {};

  const auto n = static_cast<double>(in_either);
  const double share = static_cast<double>(in_both.size()) / n;
  Similarity answer{share,
                    share,
                    share,
                    0,
                    ScaleUp(in_both.size(), last),
                    ScaleUp(in_either, last)};
  if (last == UINT64_MAX) return answer;
  // Wilson's interval, which stays wide when the sample has none or all.
  const double middle = (n * share + 2) / (n + 4);
  const double margin = 2 * std::sqrt(n * share * (1 - share) + 1) / (n + 4);
  answer.lower = std::clamp(middle - margin, 0.0, share);
  answer.upper = std::clamp(middle + margin, share, 1.0);
  answer.error = margin / 2;

  // A sample knows nothing of how many items there can be, which matters most
  // for a small set.
  const uint64_t most_in_both =
      in_both.size() + std::min(first.MostDistinct() - in_first.size(),
                                second.MostDistinct() - in_second.size());
  uint64_t most_in_either = first.MostDistinct();
  AddSaturating(most_in_either, second.MostDistinct() - in_both.size());
  answer.in_both = answer.in_both.Within(in_both.size(), most_in_both);
  answer.in_either = answer.in_either.Within(
      std::max(first.lowest_.size(), second.lowest_.size()), most_in_either);
  const double most_alike = static_cast<double>(most_in_both) /
                            static_cast<double>(answer.in_either.lower);
  for (double* share_of_either :
       {&answer.jaccard, &answer.lower, &answer.upper})
    *share_of_either = std::min(*share_of_either, most_alike);
  return answer;
}

// Up to the last hash that all of them have sampled, each has every item. So
// there the answer is exact, and it is scaled up from there.
DistinctCount MinHash::Overlap(std::span<const Sketches<MinHash>> sets,
                               Union<MinHash> minus) {
  if (sets.empty()) return {};
  const MinHash excluded = United(minus);
  Hash last = excluded.LastSampled();
  const auto united =
      sets | std::views::transform(United) | std::ranges::to<std::vector>();
  std::vector<Hash> kept = united[0].lowest_;
  for (const MinHash& set : united) {
    last = std::min(last, set.LastSampled());
    std::erase_if(kept, [&](Hash hash) {
      return !std::ranges::binary_search(set.lowest_, hash);
    });
  }
  std::erase_if(kept, [&](Hash hash) {
    return hash > last || std::ranges::binary_search(excluded.lowest_, hash);
  });
  uint64_t most_unseen = UINT64_MAX;
  for (const MinHash& set : united) {
    most_unseen = std::min(most_unseen,
                           set.MostDistinct() - UpTo(set.lowest_, last).size());
  }
  return ScaleUp(kept.size(), last)
      .Within(kept.size(), kept.size() + most_unseen);
}

double MinHash::ErrorOf(Union<MinHash> sketches) {
  uint64_t hashes = 0;
  for (const MinHash* sketch : sketches) {
    hashes += sketch->lowest_.size();
    if (hashes >= MaxHashes(sketch->spec_)) return sketch->spec_.error;
  }
  return 0;
}

Stats MinHash::stats() const {
  return {items_, lowest_.size() * sizeof(Hash), ErrorOf({{this}})};
}

void MinHash::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(lowest_);
}

MinHash MinHash::Load(const Spec& spec, Reader& reader) {
  MinHash sketch(spec);
  reader.Get(sketch.items_);
  reader.Get(sketch.lowest_);
  reader.Expect(
      sketch.lowest_.size() <= MaxHashes(spec) &&
          std::ranges::adjacent_find(sketch.lowest_, std::greater_equal()) ==
              sketch.lowest_.end(),
      "the hashes are impossible");
  return sketch;
}

}  // namespace sketchd
