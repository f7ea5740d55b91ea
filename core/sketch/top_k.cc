#include "core/sketch/top_k.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "core/base/text.h"

namespace sketchd {
namespace {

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

}  // namespace

WeightedItems WeightedItems::Of(Items items, std::span<const uint64_t> weights,
                                bool ignore_case) {
  WeightedItems input{.weights = {weights.begin(), weights.end()}};
  input.lengths.reserve(items.size());
  for (const std::string_view item : items) {
    const size_t before = input.bytes.size();
    if (ignore_case) {
      AppendFolded(item, input.bytes);
    } else {
      input.bytes += item;
    }
    input.lengths.push_back(input.bytes.size() - before);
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
  return fmt::format(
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
  return Apply(WeightedItems::Of(items, weights, spec_.ignore_case)).status();
}

absl::StatusOr<Nothing> TopK::Apply(const WeightedItems& input) {
  SKETCHD_RETURN_IF_ERROR(LoadOf(spec_, input).status());
  const size_t count = input.lengths.size();
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items, CheckedSum(items_, count));
  SKETCHD_ASSIGN_OR_RETURN(
      total_weight_,
      CheckedSum(total_weight_, *TotalWeight(input.weights, count)));
  items_ = items;

  const char* next = input.bytes.data();
  for (size_t i = 0; i < count; next += input.lengths[i++]) {
    const uint64_t weight = input.weights.empty() ? 1 : input.weights[i];
    if (weight == 0) continue;
    Bounds& bounds = Track({next, input.lengths[i]});
    bounds.lower += weight;
    bounds.upper += weight;
    DropLightItemsIfFull();
  }
  return Nothing();
}

TopK::Bounds& TopK::Track(std::string_view item) {
  const auto [entry, is_new] = tracked_.try_emplace(
      absl::string_view(item.data(), item.size()), Bounds{0, max_untracked_});
  if (is_new) bytes_ += item.size() + kEntryBytes;
  return entry->second;
}

// Raising max_untracked_ by d takes d of slack from more items than there are
// counters, which is what keeps it under the total over their number.
void TopK::DropLightItemsIfFull() {
  const uint64_t counters = CountersFor(spec_);
  if (tracked_.size() < 2 * counters) return;
  std::vector<decltype(tracked_)::iterator> order;
  order.reserve(tracked_.size());
  for (auto entry = tracked_.begin(); entry != tracked_.end(); ++entry) {
    order.push_back(entry);
  }
  const auto cut = order.begin() + static_cast<ptrdiff_t>(counters);
  std::nth_element(order.begin(), cut, order.end(), [](auto a, auto b) {
    return std::tie(b->second.upper, b->second.lower, a->first) <
           std::tie(a->second.upper, a->second.lower, b->first);
  });
  max_untracked_ = (*cut)->second.upper;
  for (const auto& entry : std::span(cut, order.end())) {
    bytes_ -= entry->first.size() + kEntryBytes;
    tracked_.erase(entry);
  }
}

absl::Status TopK::Merge(const TopK& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, other.items_));
  SKETCHD_RETURN_IF_ERROR(
      CheckedSum(total_weight_, other.total_weight_).status());
  items_ = items;
  Unite(TopK(other));  // A copy, in case it is this one.
  return absl::OkStatus();
}

// An item that one side does not track may have had up to its max_untracked_.
// Sums saturate, since a union that is only queried has no checked total.
void TopK::Unite(const TopK& other) {
  for (auto& [item, bounds] : tracked_) {
    if (!other.tracked_.contains(item))
      AddSaturating(bounds.upper, other.max_untracked_);
  }
  for (const auto& [item, theirs] : other.tracked_) {
    Bounds& ours = Track(item);
    AddSaturating(ours.lower, theirs.lower);
    AddSaturating(ours.upper, theirs.upper);
  }
  AddSaturating(max_untracked_, other.max_untracked_);
  AddSaturating(total_weight_, other.total_weight_);
  DropLightItemsIfFull();
}

Ranking TopK::Top(uint64_t rows) const {
  std::vector<const decltype(tracked_)::value_type*> order;
  order.reserve(tracked_.size());
  for (const auto& entry : tracked_) order.push_back(&entry);
  rows = std::min<uint64_t>(rows, order.size());
  std::partial_sort(order.begin(), order.begin() + static_cast<ptrdiff_t>(rows),
                    order.end(), [](const auto* a, const auto* b) {
                      return std::tie(b->second.lower, a->first) <
                             std::tie(a->second.lower, b->first);
                    });

  Ranking ranking{std::vector<Ranking::Row>(rows), max_untracked_,
                  total_weight_};
  for (const auto* entry : std::span(order).subspan(rows)) {
    ranking.max_unlisted = std::max(ranking.max_unlisted, entry->second.upper);
  }
  uint64_t most_below = ranking.max_unlisted;
  for (size_t i = rows; i-- > 0;) {
    const auto& [item, bounds] = *order[i];
    const bool under_those_above =
        i == 0 || bounds.upper <= order[i - 1]->second.lower;
    ranking.rows[i] = {item, bounds.lower, bounds.upper,
                       under_those_above && bounds.lower >= most_below};
    most_below = std::max(most_below, bounds.upper);
  }
  return ranking;
}

Ranking TopK::Ask(Union<TopK> sketches, uint64_t rows) {
  if (sketches.empty()) return {};
  if (sketches.size() == 1) return sketches[0]->Top(rows);
  TopK all(sketches[0]->spec_);
  for (const TopK* sketch : sketches) all.Unite(*sketch);
  return all.Top(rows);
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

Stats TopK::stats() const {
  return {items_, bytes_, static_cast<double>(max_untracked_)};
}

void TopK::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(total_weight_);
  writer.Put(max_untracked_);
  writer.Put(uint64_t{tracked_.size()});
  for (const Ranking::Row& row : Top(tracked_.size()).rows) {
    writer.Put(row.item);
    writer.Put(Bounds{row.lower, row.upper});
  }
}

TopK TopK::Load(const Spec& spec, Reader& reader) {
  constexpr std::string_view kImpossible = "the counts are impossible";
  TopK sketch(spec);
  reader.Get(sketch.items_);
  reader.Get(sketch.total_weight_);
  reader.Get(sketch.max_untracked_);
  reader.Expect(sketch.max_untracked_ <= sketch.total_weight_, kImpossible);
  std::optional<Ranking::Row> last;
  reader.ForEach([&] {
    auto item = reader.Get<std::string>();
    const auto bounds = reader.Get<Bounds>();
    const size_t before = sketch.tracked_.size();
    sketch.Track(item) = bounds;
    reader.Expect(
        sketch.tracked_.size() > before && before + 1 < 2 * CountersFor(spec) &&
            item.size() <= kMaxItemBytes && bounds.lower <= bounds.upper &&
            bounds.upper >= sketch.max_untracked_ &&
            bounds.upper <= sketch.total_weight_ &&
            (!last ||
             std::tie(bounds.lower, last->item) < std::tie(last->lower, item)),
        kImpossible);
    last = Ranking::Row{std::move(item), bounds.lower};
  });
  return sketch;
}

}  // namespace sketchd
