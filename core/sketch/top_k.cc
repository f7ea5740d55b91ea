#include "core/sketch/top_k.h"

#include <algorithm>
#include <format>
#include <optional>
#include <tuple>
#include <utility>

#include "core/base/text.h"

namespace sketchd {
namespace {

using Entry = TrackedItems::Entry;

constexpr uint64_t kMaxK = 10'000;
// What tracking an item costs besides its bytes, with the table's free slots.
constexpr uint64_t kEntryBytes = 96;

uint64_t CountersFor(const TopKSpec& spec) {
  return std::max<uint64_t>(20 * spec.k, 1'000);
}

absl::Status CheckLength(size_t bytes) {
  if (bytes <= TopK::kMaxItemBytes) return absl::OkStatus();
  return InvalidArgument(
      "an item has {} bytes, after any case folding, and a topk takes at most "
      "{}",
      FormatCount(bytes), FormatCount(TopK::kMaxItemBytes));
}

SmallVector<std::string_view> ItemsIn(const WeightedItems& input) {
  SmallVector<std::string_view> items(input.lengths.size());
  std::ranges::transform(input.lengths, items.begin(),
                         [next = input.bytes.data()](uint32_t length) mutable {
                           return std::string_view(
                               std::exchange(next, next + length), length);
                         });
  return items;
}

}  // namespace

WeightedItems WeightedItems::Of(Items items, std::span<const uint64_t> weights,
                                bool ignore_case) {
  WeightedItems input{.weights = {weights.begin(), weights.end()}};
  input.lengths.reserve(items.size());
  size_t bytes = 0;
  for (const std::string_view item : items) bytes += item.size();
  input.bytes.reserve(bytes);
  for (const std::string_view item : items) {
    const size_t before = input.bytes.size();
    if (ignore_case) {
      AppendFolded(item, input.bytes);
    } else {
      input.bytes += item;
    }
    input.lengths.push_back(
        std::min<size_t>(input.bytes.size() - before, UINT32_MAX));
  }
  return input;
}

absl::Status TopK::CheckItem(const Spec& spec, std::string_view item) {
  if (!spec.ignore_case) return CheckLength(item.size());
  std::string folded;
  AppendFolded(item, folded);
  return CheckLength(folded.size());
}

absl::StatusOr<TopKSpec> TopK::Resolve(const Spec& spec) {
  if (spec.k >= 1 && spec.k <= kMaxK) return spec;
  return InvalidArgument("k must be from 1 to {}, not {}", FormatCount(kMaxK),
                         spec.k);
}

absl::StatusOr<TopK> TopK::Create(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  return TopK(spec);
}

std::string TopK::Guarantee(const Spec& spec) {
  return std::format(
      "Lists the {} heaviest items, each within certain bounds at most 1/{} of "
      "the total weight apart. Grows to {} with items of 32 bytes.",
      FormatCount(spec.k), FormatCount(CountersFor(spec)),
      FormatBytes(
          static_cast<double>(2 * CountersFor(spec) * (kEntryBytes + 32))));
}

absl::Status TopK::CheckSameShape(const Spec& a, const Spec& b) {
  return CheckSameFields(a, b);
}

absl::StatusOr<uint64_t> TopK::LoadOf(const Spec& /*spec*/,
                                      const WeightedItems& input) {
  SKETCHD_RETURN_IF_ERROR(
      TotalWeight(input.weights, input.lengths.size()).status());
  std::string_view rest = input.bytes;
  for (const uint64_t length : input.lengths) {
    if (length > rest.size()) return InvalidArgument("the items are cut short");
    if (length > kMaxItemBytes) return CheckLength(length);
    rest.remove_prefix(length);
  }
  return input.bytes.size() + input.lengths.size() * kEntryBytes;
}

uint64_t TopK::BytesAt(const Spec& spec, uint64_t load) {
  return std::min(load, 2 * CountersFor(spec) * (kEntryBytes + kMaxItemBytes));
}

absl::Status TopK::Add(Items items, std::span<const uint64_t> weights) {
  if (!spec_.ignore_case) return Insert(items, weights);
  return Apply(WeightedItems::Of(items, weights, spec_.ignore_case)).status();
}

absl::StatusOr<Nothing> TopK::Apply(const WeightedItems& input) {
  SKETCHD_RETURN_IF_ERROR(LoadOf(spec_, input).status());
  SKETCHD_RETURN_IF_ERROR(Insert(ItemsIn(input), input.weights));
  return Nothing();
}

absl::StatusOr<Departures> TopK::ApplyAndWatch(const WeightedItems& input) {
  SKETCHD_RETURN_IF_ERROR(LoadOf(spec_, input).status());
  const SmallVector<std::string_view> items = ItemsIn(input);
  SKETCHD_RETURN_IF_ERROR(Admit(items, input.weights));
  if (!leaders_) leaders_.emplace(tracked_, spec_.k);

  Departures left{Weights(items.size())};
  const Hashes hashes = HashForTable(items);
  for (size_t i = 0; i < items.size(); ++i) {
    const uint64_t weight = input.weights.empty() ? 1 : input.weights[i];
    if (weight == 0) continue;
    const size_t tracked = tracked_.size();
    const size_t gone = left.items.size();
    Entry& entry = tracked_.FindOrAdd(items[i], hashes[i], max_untracked_);
    const bool was_leader =
        tracked_.size() == tracked && leaders_->Has(tracked_, entry);
    entry.lower += weight;
    entry.upper += weight;
    if (const Entry* pushed_out = leaders_->Follow(tracked_, entry, was_leader))
      left.items.emplace_back(tracked_.ItemOf(*pushed_out));
    if (tracked_.size() == 2 * CountersFor(spec_)) {
      // When no item stands out, even a leader can be among the light ones.
      std::vector<std::string> leading = leaders_->Items(tracked_);
      DropLightItems();
      leaders_.emplace(tracked_, spec_.k);
      for (std::string& item : leading) {
        if (!tracked_.Find(item, HashForTable({{item}})[0]))
          left.items.push_back(std::move(item));
      }
    }
    left.counts[i] = left.items.size() - gone;
  }
  return left;
}

absl::Status TopK::Admit(Items items, std::span<const uint64_t> weights) {
  for (const std::string_view item : items) {
    if (item.size() > kMaxItemBytes) return CheckLength(item.size());
  }
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t added,
                           TotalWeight(weights, items.size()));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t count,
                           CheckedSum(items_, items.size()));
  SKETCHD_ASSIGN_OR_RETURN(total_weight_, CheckedSum(total_weight_, added));
  items_ = count;
  return absl::OkStatus();
}

absl::Status TopK::Insert(Items items, std::span<const uint64_t> weights) {
  SKETCHD_RETURN_IF_ERROR(Admit(items, weights));
  leaders_.reset();

  const Hashes hashes = HashForTable(items);
  const uint64_t full = 2 * CountersFor(spec_);
  for (size_t i = 0; i < items.size(); ++i) {
    const uint64_t weight = weights.empty() ? 1 : weights[i];
    if (weight == 0) continue;
    Entry& entry = tracked_.FindOrAdd(items[i], hashes[i], max_untracked_);
    entry.lower += weight;
    entry.upper += weight;
    if (tracked_.size() == full) DropLightItems();
  }
  return absl::OkStatus();
}

// Raising max_untracked_ by d takes d of slack from more items than there are
// counters, which is what keeps it under the total over their number.
void TopK::DropLightItems() {
  max_untracked_ = tracked_.KeepHeaviest(CountersFor(spec_));
}

absl::Status TopK::Merge(const TopK& other) {
  if (&other == this) return Merge(TopK(other));
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, other.items_));
  SKETCHD_RETURN_IF_ERROR(
      CheckedSum(total_weight_, other.total_weight_).status());
  items_ = items;
  Unite(other);
  return absl::OkStatus();
}

// An item that one side does not track may have had up to its max_untracked_.
// Sums saturate, since a union that is only queried has no checked total.
void TopK::Unite(const TopK& other) {
  leaders_.reset();
  for (Entry& ours : tracked_.entries())
    AddSaturating(ours.upper, other.max_untracked_);
  AddSaturating(max_untracked_, other.max_untracked_);
  for (const Entry& theirs : other.tracked_.entries()) {
    Entry& ours = tracked_.FindOrAdd(other.tracked_.ItemOf(theirs), theirs.hash,
                                     max_untracked_);
    AddSaturating(ours.lower, theirs.lower);
    AddSaturating(ours.upper, theirs.upper - other.max_untracked_);
  }
  AddSaturating(total_weight_, other.total_weight_);
  if (tracked_.size() >= 2 * CountersFor(spec_)) DropLightItems();
}

Ranking TopK::Top(uint64_t rows) const {
  std::vector<const Entry*> order;
  order.reserve(tracked_.size());
  for (const Entry& entry : tracked_.entries()) order.push_back(&entry);
  rows = std::min<uint64_t>(rows, order.size());
  std::partial_sort(order.begin(), order.begin() + static_cast<ptrdiff_t>(rows),
                    order.end(), [&](const Entry* a, const Entry* b) {
                      return a->lower != b->lower
                                 ? a->lower > b->lower
                                 : tracked_.ItemOf(*a) < tracked_.ItemOf(*b);
                    });

  Ranking ranking{std::vector<Ranking::Row>(rows), max_untracked_,
                  total_weight_};
  for (const auto* entry : std::span(order).subspan(rows)) {
    ranking.max_unlisted = std::max(ranking.max_unlisted, entry->upper);
  }
  uint64_t most_below = ranking.max_unlisted;
  for (size_t i = rows; i-- > 0;) {
    const Entry& entry = *order[i];
    const bool under_those_above = i == 0 || entry.upper <= order[i - 1]->lower;
    ranking.rows[i] = {std::string(tracked_.ItemOf(entry)), entry.lower,
                       entry.upper,
                       under_those_above && entry.lower >= most_below};
    most_below = std::max(most_below, entry.upper);
  }
  return ranking;
}

Ranking TopK::Ask(Union<TopK> sketches, uint64_t rows) {
  if (sketches.empty()) return {};
  return sketches.size() == 1 ? sketches[0]->Top(rows)
                              : UnionOf(sketches).Top(rows);
}

TopK TopK::UnionOf(Union<TopK> sketches) {
  TopK all(sketches[0]->spec_);
  for (const TopK* sketch : sketches) all.Unite(*sketch);
  return all;
}

Tallies TopK::Tally(Union<TopK> sketches, const WeightedItems& items) {
  if (sketches.empty())
    return {Weights(items.lengths.size()), Flags(items.lengths.size())};
  if (sketches.size() > 1) {
    const TopK all = UnionOf(sketches);
    return Tally({{&all}}, items);
  }
  const TopK& only = *sketches[0];
  return only.leaders_
             ? only.TallyWith(*only.leaders_, items)
             : only.TallyWith(Leaders(only.tracked_, only.spec_.k), items);
}

Tallies TopK::TallyWith(const Leaders& leaders,
                        const WeightedItems& input) const {
  const SmallVector<std::string_view> items = ItemsIn(input);
  const Hashes hashes = HashForTable(items);
  Tallies tallies{Weights(items.size()), Flags(items.size())};
  for (size_t i = 0; i < items.size(); ++i) {
    if (const Entry* entry = tracked_.Find(items[i], hashes[i])) {
      tallies.counts[i] = entry->lower;
      tallies.in_top[i] = leaders.Has(tracked_, *entry);
    }
  }
  return tallies;
}

double TopK::ErrorOf(Union<TopK> sketches) {
  uint64_t tracked = 0;
  uint64_t weight = 0;
  for (const TopK* sketch : sketches) {
    tracked += sketch->tracked_.size();
    AddSaturating(weight, sketch->total_weight_);
  }
  if (sketches.empty() || tracked < 2 * CountersFor(sketches[0]->spec_)) {
    return SumOfErrors(sketches);
  }
  const uint64_t widest_gap = weight / CountersFor(sketches[0]->spec_);
  return static_cast<double>(widest_gap);
}

uint64_t TopK::bytes() const {
  return tracked_.item_bytes() + tracked_.size() * kEntryBytes;
}

Stats TopK::stats() const {
  return {items_, bytes(), static_cast<double>(max_untracked_)};
}

Dimensions TopK::dimensions() const {
  return {{"counters", CountersFor(spec_)}};
}

void TopK::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(total_weight_);
  writer.Put(max_untracked_);
  writer.Put(uint64_t{tracked_.size()});
  for (const Entry& entry : tracked_.entries()) {
    writer.Put(tracked_.ItemOf(entry));
    writer.Put(entry.lower);
    writer.Put(entry.upper);
  }
}

TopK TopK::Load(const Spec& spec, Reader& reader) {
  constexpr std::string_view kImpossible = "the counts are impossible";
  TopK sketch(spec);
  reader.Get(sketch.items_);
  reader.Get(sketch.total_weight_);
  reader.Get(sketch.max_untracked_);
  reader.Expect(sketch.max_untracked_ <= sketch.total_weight_, kImpossible);
  reader.ForEach([&] {
    const auto item = reader.Get<std::string>();
    const size_t before = sketch.tracked_.size();
    Entry& entry =
        sketch.tracked_.FindOrAdd(item, HashForTable({{item}})[0], 0);
    reader.Get(entry.lower);
    reader.Get(entry.upper);
    reader.Expect(
        sketch.tracked_.size() > before && before + 1 < 2 * CountersFor(spec) &&
            item.size() <= kMaxItemBytes && entry.lower <= entry.upper &&
            entry.upper >= sketch.max_untracked_ &&
            entry.upper <= sketch.total_weight_,
        kImpossible);
  });
  return sketch;
}

}  // namespace sketchd
