#include "core/sketch/cuckoo_filter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/text.h"
#include "core/sketch/pipeline.h"

namespace sketchd {
namespace {

using cuckoo::Layout;
using cuckoo::Mark;
using cuckoo::Stage;

// Slots are filled to 90%. They could reach 95%, but only by long kick chains.
constexpr double kMarksPerBucket = 0.9 * cuckoo::kSlotsPerBucket;
// Shorter fingerprints give too few ways to pair buckets.
constexpr uint64_t kMinBits = 8;
constexpr size_t kAhead = 16;

// Stage n has n + 1 more bits, so all later ones together add half of the
// first one's error.
Layout LayoutOf(const CuckooSpec& spec, size_t stage) {
  const double fingerprints = 1.5 * 2 * kMarksPerBucket / spec.error + 1;
  const uint64_t doublings = stage == 0 ? 0 : stage - 1;
  return {.capacity = spec.capacity << doublings,
          .first_buckets = ToCount(
              std::ceil(static_cast<double>(spec.capacity) / kMarksPerBucket)),
          .first_bits = std::max<uint64_t>(
              std::bit_width(ToCount(fingerprints)), kMinBits),
          .extra_bucket_bits = doublings,
          .extra_bits = stage == 0 ? 0 : stage + 1};
}

// A mark needs well under a hash's 64 bits, and a slot must fit one word at any
// offset.
bool FitsAHash(const Layout& layout) {
  return layout.bits() <= 56 &&
         std::bit_width(layout.buckets()) + layout.bits() <= 62;
}

struct Plan {
  size_t stages = 0;
  uint64_t capacity = 0;
  uint64_t bytes = 0;
};

// The stages that `load` needs, or all that are allowed.
Plan PlanFor(const CuckooSpec& spec, uint64_t load) {
  Plan plan;
  while (plan.stages == 0 || plan.capacity < load) {
    const Layout next = LayoutOf(spec, plan.stages);
    if (!FitsAHash(next) || plan.bytes + next.bytes() > spec.max_bytes) break;
    plan = {plan.stages + 1, plan.capacity + next.capacity,
            plan.bytes + next.bytes()};
  }
  return plan;
}

// Calls `visit(i, the mark of hashes[i])` in order.
void ForEachMark(const Stage& stage, const Hashes& hashes, auto visit) {
  Pipeline<kAhead>(
      hashes.size(),
      [&](size_t i) {
        const Mark mark = stage.layout().MarkOf(hashes[i]);
        stage.Prefetch(mark);
        return mark;
      },
      visit);
}

}  // namespace

absl::StatusOr<CuckooSpec> CuckooFilter::Resolve(Spec spec) {
  constexpr std::string_view kRemedy = "lower the capacity or raise the error";
  SKETCHD_RETURN_IF_ERROR(filter::CheckPromise(spec.capacity, spec.error));
  const Layout first = LayoutOf(spec, 0);
  SKETCHD_RETURN_IF_ERROR(CheckSize(static_cast<double>(first.buckets()) *
                                        static_cast<double>(first.bits()) / 2,
                                    kRemedy));
  if (!FitsAHash(first)) {
    return InvalidArgument(
        "64-bit hashes cannot tell {} items apart with an error of {}; {}",
        FormatCount(spec.capacity), FormatNumber(spec.error), kRemedy);
  }
  SKETCHD_ASSIGN_OR_RETURN(
      spec.max_bytes,
      filter::ResolveMaxBytes(spec.max_bytes, spec.fixed, first.bytes()));
  return spec;
}

absl::StatusOr<CuckooFilter> CuckooFilter::Create(const Spec& spec) {
  SKETCHD_ASSIGN_OR_RETURN(const Spec resolved, Resolve(spec));
  CuckooFilter filter(resolved);
  filter.stages_.emplace_back(LayoutOf(resolved, 0));
  return filter;
}

std::string CuckooFilter::Guarantee(const Spec& spec) {
  const Plan most = PlanFor(spec, UINT64_MAX);
  return filter::Guarantee(spec.capacity, spec.error, most.capacity,
                           most.bytes) +
         " An item added n times stays until it is removed n times.";
}

absl::StatusOr<uint64_t> CuckooFilter::LoadOf(const Spec& spec,
                                              const CuckooEdit& edit) {
  if (edit.remove) return 0;
  if (edit.hashes.size() > spec.capacity) {
    SKETCHD_RETURN_IF_ERROR(CuckooFilter(spec).CheckRoom(edit.hashes));
  }
  return edit.hashes.size();
}

uint64_t CuckooFilter::MostItems(const Spec& spec) {
  return PlanFor(spec, UINT64_MAX).capacity;
}

uint64_t CuckooFilter::BytesAt(const Spec& spec, uint64_t load) {
  return PlanFor(spec, load).bytes;
}

absl::StatusOr<Flags> CuckooFilter::Add(Items items) {
  return Apply({HashItems(items, spec_.ignore_case)});
}

absl::StatusOr<Flags> CuckooFilter::Remove(Items items) {
  return Apply({HashItems(items, spec_.ignore_case), /*remove=*/true});
}

Membership CuckooFilter::Contains(Items items) const {
  return Ask({{this}}, HashItems(items, spec_.ignore_case));
}

Flags CuckooFilter::ForEachMatch(const Hashes& hashes, auto found,
                                 auto absent) {
  Flags flags(hashes.size());
  Pipeline<kAhead>(
      hashes.size(),
      [&](size_t i) {
        Mark mark{};
        for (size_t index = stages_.size(); index-- > 0;) {
          mark = stages_[index].layout().MarkOf(hashes[i]);
          stages_[index].Prefetch(mark);
        }
        return mark;
      },
      [&](size_t i, const Mark& in_first) {
        for (size_t index = stages_.size(); index-- > 0;) {
          Stage& stage = stages_[index];
          const Mark mark =
              index == 0 ? in_first : stage.layout().MarkOf(hashes[i]);
          flags[i] = stage.Contains(mark);
          if (flags[i]) return found(stage, mark);
        }
        absent(hashes[i]);
      });
  return flags;
}

absl::StatusOr<Flags> CuckooFilter::Apply(const CuckooEdit& edit) {
  if (edit.remove) {
    const auto remove = [&](Stage& stage, const Mark& mark) {
      stage.Remove(mark);
      --items_;
    };
    return ForEachMatch(edit.hashes, remove, [](Hash) {});
  }
  SKETCHD_RETURN_IF_ERROR(CheckRoom(edit.hashes));
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, edit.hashes.size()));
  Flags flags = ForEachMatch(
      edit.hashes,
      [](Stage& stage, const Mark& mark) { stage.Repeat(mark, 1); },
      [&](Hash hash) { Insert(hash); });
  for (uint8_t& flag : flags) flag ^= 1;
  return flags;
}

absl::Status CuckooFilter::CheckRoom(const Hashes& hashes) const {
  const Fill now = fill();
  if (now.load + hashes.size() <= now.limit) return absl::OkStatus();
  const uint64_t room = MostItems(spec_) - now.load;
  if (hashes.size() <= room) return absl::OkStatus();
  return filter::CheckRoom(hashes, Ask({{this}}, hashes).present, room,
                           spec_.fixed);
}

// The earliest stage with room, so that removed items make way for new ones.
void CuckooFilter::Insert(Hash hash) {
  size_t index = 0;
  while (stages_[index].load() == stages_[index].layout().capacity) {
    if (++index == stages_.size()) stages_.emplace_back(LayoutOf(spec_, index));
  }
  stages_[index].Insert(stages_[index].layout().MarkOf(hash));
}

Membership CuckooFilter::Ask(Union<CuckooFilter> filters,
                             const Hashes& hashes) {
  Membership answer{Flags(hashes.size()), ErrorOf(filters)};
  uint8_t* __restrict present = answer.present.data();
  for (const CuckooFilter* filter : filters) {
    for (const Stage& stage : filter->stages_) {
      ForEachMark(stage, hashes, [&](size_t i, const Mark& mark) {
        present[i] |= stage.Contains(mark);
      });
    }
  }
  return answer;
}

Tallies CuckooFilter::Tally(Union<CuckooFilter> filters,
                            const CuckooEdit& items) {
  Tallies tallies{Weights(items.hashes.size())};
  for (const CuckooFilter* filter : filters) {
    for (const Stage& stage : filter->stages_) {
      ForEachMark(stage, items.hashes, [&](size_t i, const Mark& mark) {
        AddSaturating(tallies.counts[i], stage.CopiesOf(mark));
      });
    }
  }
  return tallies;
}

absl::Status CuckooFilter::Merge(const CuckooFilter& other) {
  if (&other == this) return Merge(CuckooFilter(other));
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, other.items_));
  if (other.stages_.size() > PlanFor(spec_, UINT64_MAX).stages) {
    return filter::GrewApart(CheckSameFields(spec_, other.spec_));
  }
  // A mark cannot move to a later stage, which would need more of its hash.
  for (size_t i = 0; i < std::min(stages_.size(), other.stages_.size()); ++i) {
    const Stage& ours = stages_[i];
    const uint64_t room = ours.layout().capacity - ours.load();
    if (other.stages_[i].load() > room &&
        ours.CountMissing(other.stages_[i]) > room) {
      return filter::TooFullToMerge(spec_.capacity, spec_.error,
                                    fill().load + other.fill().load);
    }
  }
  for (size_t i = 0; i < other.stages_.size(); ++i) {
    if (i < stages_.size()) {
      stages_[i].Merge(other.stages_[i]);
    } else {
      stages_.push_back(other.stages_[i]);
    }
  }
  items_ = items;
  return absl::OkStatus();
}

Stats CuckooFilter::stats() const {
  Stats stats{.items = items_};
  for (const Stage& stage : stages_) {
    stats.bytes += stage.layout().bytes() + stage.repeat_bytes();
    stats.error +=
        static_cast<double>(stage.load()) * stage.layout().CollisionRate();
  }
  return stats;
}

Dimensions CuckooFilter::dimensions() const {
  return {{"stages", stages_.size()},
          {"first_buckets", stages_[0].layout().buckets()},
          {"bucket_size", cuckoo::kSlotsPerBucket},
          {"max_kicks", cuckoo::kMaxKicks}};
}

Fill CuckooFilter::fill() const {
  Fill fill{.extra_per_load = cuckoo::kRepeatBytes};
  for (const Stage& stage : stages_) {
    fill.load += stage.load();
    fill.limit += stage.layout().capacity;
    fill.extra_bytes += stage.repeat_bytes();
  }
  return fill;
}

void CuckooFilter::Save(Writer& writer) const {
  writer.Put(uint64_t{stages_.size()});
  for (const Stage& stage : stages_) stage.Save(writer);
}

CuckooFilter CuckooFilter::Load(const Spec& spec, Reader& reader) {
  constexpr std::string_view kImpossible = "a filter's fill is impossible";
  CuckooFilter filter(spec);
  const size_t most_stages = PlanFor(spec, UINT64_MAX).stages;
  __uint128_t copies = 0;
  reader.ForEach([&] {
    const size_t index = filter.stages_.size();
    if (!reader.Expect(index < most_stages, kImpossible)) return;
    filter.stages_.push_back(
        Stage::Load(LayoutOf(spec, index), reader, copies));
  });
  reader.Expect(!filter.stages_.empty() && copies <= UINT64_MAX, kImpossible);
  filter.items_ = static_cast<uint64_t>(copies);
  return filter;
}

}  // namespace sketchd
