#include "core/sketch/bloom_filter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

namespace sketchd {
namespace {

using bloom::Layout;
using bloom::Stage;

std::vector<Layout> Plan(const BloomSpec& spec, uint64_t items) {
  return bloom::PlanStages(spec.capacity, spec.error, spec.max_bytes, items);
}

uint64_t CapacityOf(std::span<const Layout> plan) {
  uint64_t capacity = 0;
  for (const Layout& layout : plan) capacity += layout.capacity;
  return capacity;
}

bool IsOverfull(const Layout& layout, uint64_t load) {
  return static_cast<double>(load) > bloom::WithSlack(layout.capacity);
}

// How many distinct items two stages hold between them.
uint64_t UnionLoad(const Stage& a, const Stage& b, uint64_t union_bits) {
  const double estimate = ItemsAt(a.layout, union_bits);
  return std::clamp(static_cast<uint64_t>(std::round(estimate)),
                    std::max(a.load, b.load), a.load + b.load);
}

// Goes by the load's top 12 bits, which gives the error to within a percent.
void UpdateError(Stage& stage) {
  const int dropped = std::max<int>(std::bit_width(stage.load), 12) - 12;
  const uint64_t rounded = stage.load >> dropped << dropped;
  if (std::exchange(stage.error_load, rounded) == rounded) return;
  // The load leaves out the items that were false positives when added.
  const auto load = static_cast<double>(rounded);
  stage.error = ErrorAt(stage.layout, load / (1 - ErrorAt(stage.layout, load)));
}

}  // namespace

absl::StatusOr<BloomSpec> BloomFilter::Resolve(Spec spec) {
  SKETCHD_RETURN_IF_ERROR(filter::CheckPromise(spec.capacity, spec.error));
  SKETCHD_ASSIGN_OR_RETURN(const Layout first,
                           bloom::FirstStage(spec.capacity, spec.error));
  SKETCHD_ASSIGN_OR_RETURN(
      spec.max_bytes,
      filter::ResolveMaxBytes(spec.max_bytes, spec.fixed, first.bytes()));
  return spec;
}

absl::StatusOr<BloomFilter> BloomFilter::Create(const Spec& spec) {
  SKETCHD_ASSIGN_OR_RETURN(const Spec resolved, Resolve(spec));
  BloomFilter filter(resolved);
  filter.AddStage(Plan(resolved, 0).front());
  return filter;
}

std::string BloomFilter::Guarantee(const Spec& spec) {
  return filter::Guarantee(spec.capacity, spec.error, MostItems(spec),
                           spec.max_bytes);
}

absl::StatusOr<uint64_t> BloomFilter::LoadOf(const Spec& spec,
                                             const Hashes& hashes) {
  if (hashes.size() > spec.capacity) {
    SKETCHD_RETURN_IF_ERROR(BloomFilter(spec).PlanFor(hashes).status());
  }
  return hashes.size();
}

uint64_t BloomFilter::MostItems(const Spec& spec) {
  return CapacityOf(Plan(spec, UINT64_MAX));
}

uint64_t BloomFilter::BytesAt(const Spec& spec, uint64_t load) {
  uint64_t bytes = 0;
  for (const Layout& layout : Plan(spec, load)) bytes += layout.bytes();
  return bytes;
}

absl::StatusOr<Flags> BloomFilter::Add(Items items) {
  return Apply(HashItems(items, spec_.ignore_case));
}

Membership BloomFilter::Contains(Items items) const {
  return Ask({{this}}, HashItems(items, spec_.ignore_case));
}

absl::StatusOr<Flags> BloomFilter::Apply(const Hashes& hashes) {
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, hashes.size()));
  std::vector<Layout> plan;
  if (hashes.size() > stages_.back().room()) {
    SKETCHD_ASSIGN_OR_RETURN(plan, PlanFor(hashes));
  }

  Flags found(hashes.size());
  size_t done = 0;
  for (size_t index = 0; done < hashes.size(); ++index) {
    if (index == stages_.size()) {
      if (std::ranges::count(std::span(found).subspan(done), 0) == 0) break;
      AddStage(plan[index]);
    }
    Stage& stage = stages_[index];
    while (stage.room() > 0 && done < hashes.size()) {
      const size_t count = std::min(stage.room(), hashes.size() - done);
      Insert(stage, std::span(hashes).subspan(done, count), &found[done]);
      done += count;
    }
    UpdateError(stage);
    Probe(stage, std::span(hashes).subspan(done), found.data() + done);
  }
  items_ = items;

  for (uint8_t& flag : found) flag ^= 1;
  return found;
}

absl::StatusOr<std::vector<Layout>> BloomFilter::PlanFor(
    const Hashes& hashes) const {
  const uint64_t load = fill().load;
  std::vector<Layout> plan = Plan(spec_, load + hashes.size());
  const uint64_t room = CapacityOf(plan) - load;
  if (hashes.size() > room) {
    SKETCHD_RETURN_IF_ERROR(filter::CheckRoom(
        hashes, Ask({{this}}, hashes).present, room, spec_.fixed));
  }
  return plan;
}

void BloomFilter::AddStage(const Layout& layout) {
  stages_.push_back(
      {layout, 0, LargeArray<uint64_t>(layout.blocks * bloom::kLanes)});
}

Membership BloomFilter::Ask(Union<BloomFilter> filters, const Hashes& hashes) {
  Membership answer{Flags(hashes.size()), ErrorOf(filters)};
  for (const BloomFilter* filter : filters) {
    for (const Stage& stage : filter->stages_) {
      Probe(stage, hashes, answer.present.data());
    }
  }
  return answer;
}

absl::Status BloomFilter::Merge(const BloomFilter& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, other.items_));

  const std::vector<Layout> plan = Plan(spec_, other.fill().load);
  if (!std::ranges::equal(plan, other.stages_, {}, {}, &Stage::layout)) {
    return filter::GrewApart(CheckSameFields(spec_, other.spec_));
  }

  // A first pass is needed only if the union might not fit.
  const size_t shared = std::min(stages_.size(), plan.size());
  uint64_t needed = fill().load + other.fill().load;
  bool overfull = false;
  for (size_t i = 0; i < shared; ++i) {
    const Stage& ours = stages_[i];
    const Stage& theirs = other.stages_[i];
    if (!IsOverfull(plan[i], ours.load + theirs.load)) continue;
    const uint64_t load = UnionLoad(ours, theirs, CountUnionBits(ours, theirs));
    overfull |= IsOverfull(plan[i], load);
    needed += load - ours.used() - theirs.used();
  }
  if (overfull) {
    return filter::TooFullToMerge(spec_.capacity, spec_.error,
                                  ToCount(std::ceil(bloom::WithSlack(needed))));
  }
  for (size_t i = 0; i < shared; ++i) {
    stages_[i].load = UnionLoad(stages_[i], other.stages_[i],
                                UniteBits(stages_[i], other.stages_[i]));
    UpdateError(stages_[i]);
  }
  for (size_t i = shared; i < plan.size(); ++i)
    stages_.push_back(other.stages_[i]);
  items_ = items;
  return absl::OkStatus();
}

Stats BloomFilter::stats() const {
  Stats stats{.items = items_};
  for (const Stage& stage : stages_) {
    stats.bytes += stage.layout.bytes();
    stats.error += stage.error;
  }
  return stats;
}

Dimensions BloomFilter::dimensions() const {
  return {{"stages", stages_.size()}};
}

Fill BloomFilter::fill() const {
  Fill fill;
  for (const Stage& stage : stages_) {
    fill.load += stage.used();
    fill.limit += stage.layout.capacity;
  }
  return fill;
}

void BloomFilter::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(fill().load);
  for (const Stage& stage : stages_) {
    writer.Put(stage.load);
    writer.PutArray(stage.lanes);
  }
}

BloomFilter BloomFilter::Load(const Spec& spec, Reader& reader) {
  constexpr std::string_view kImpossible = "a filter's fill is impossible";
  BloomFilter filter(spec);
  reader.Get(filter.items_);
  auto used = reader.Get<uint64_t>();
  for (const Layout& layout : Plan(spec, used)) {
    Stage& stage =
        filter.stages_.emplace_back(Stage{layout, reader.Get<uint64_t>()});
    reader.GetArray(layout.blocks * bloom::kLanes, stage.lanes);
    reader.Expect(stage.used() == std::min(used, layout.capacity) &&
                      !IsOverfull(layout, stage.load),
                  kImpossible);
    used -= stage.used();
    if (reader.ok()) UpdateError(stage);
  }
  reader.Expect(used == 0, kImpossible);
  return filter;
}

}  // namespace sketchd
