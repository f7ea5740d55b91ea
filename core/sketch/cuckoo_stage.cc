#include "core/sketch/cuckoo_stage.h"

#include <algorithm>
#include <bit>

namespace sketchd::cuckoo {

uint64_t Stage::Exchange(uint64_t slot, uint64_t fingerprint) {
  const uint64_t old = Get(slot);
  const uint64_t bit = slot * layout_.bits();
  uint64_t word;
  std::memcpy(&word, &table_[bit / 8], sizeof(word));
  word ^= (old ^ fingerprint) << bit % 8;
  std::memcpy(&table_[bit / 8], &word, sizeof(word));
  return old;
}

void Stage::Insert(const Mark& mark) {
  ++load_;
  Mark moving = mark;
  for (uint64_t kick = 0; kick < kMaxKicks; ++kick) {
    if (const uint32_t empty = SlotsWith(moving, 0); empty != 0) {
      // Buckets fill from slot 0, so this is the emptier one's first free slot.
      const int first = std::countr_zero(empty | 1 << kSlotsPerBucket);
      const int second = std::countr_zero(empty >> kSlotsPerBucket);
      const int index = first <= second ? first : second + int{kSlotsPerBucket};
      Exchange(SlotOf(moving, index), moving.fingerprint);
      return;
    }
    // The walk looks random but depends on the mark alone.
    const uint64_t bucket = moving.other_bucket;
    const uint64_t slot = bucket * kSlotsPerBucket +
                          Reduce(Mix(KeyOf(mark) + kick), kSlotsPerBucket);
    moving = layout_.MarkAt(bucket, Exchange(slot, moving.fingerprint));
  }
  Repeat(moving, 1);
  ++homeless_;
}

void Stage::Remove(const Mark& mark) {
  const uint32_t slots = SlotsWith(mark, mark.fingerprint);
  const auto repeats = repeats_.find(KeyOf(mark));
  if (repeats == repeats_.end()) {
    Exchange(SlotOf(mark, std::countr_zero(slots)), 0);
    --load_;
  } else if (--repeats->second == 0) {
    repeats_.erase(repeats);
    if (slots == 0) {
      --homeless_;
      --load_;
    }
    if (repeats_.size() < repeats_.capacity() / 8) repeats_.rehash(0);
  }
}

std::vector<Stage::Repeats> Stage::SortedRepeats() const {
  std::vector<Repeats> sorted;
  sorted.reserve(repeats_.size());
  for (const auto& [key, copies] : repeats_) sorted.push_back({key, copies});
  std::ranges::sort(sorted, {}, &Repeats::key);
  return sorted;
}

void Stage::ForEach(auto visit) const {
  for (uint64_t slot = 0; slot < layout_.buckets() * kSlotsPerBucket; ++slot) {
    if (const uint64_t fingerprint = Get(slot); fingerprint != 0) {
      visit(layout_.MarkAt(slot / kSlotsPerBucket, fingerprint), 1, true);
    }
  }
  for (const auto& [key, copies] : SortedRepeats()) {
    const Mark mark = MarkOfKey(key);
    visit(mark, copies, SlotsWith(mark, mark.fingerprint) == 0);
  }
}

uint64_t Stage::CountMissing(const Stage& other) const {
  uint64_t missing = 0;
  other.ForEach([&](const Mark& mark, uint64_t /*copies*/, bool is_first) {
    missing += is_first && !Contains(mark);
  });
  return missing;
}

// In helpings, so that the cache misses of many marks overlap.
void Stage::Merge(const Stage& other) {
  std::vector<std::pair<Mark, uint64_t>> helping;
  const auto take_helping = [&] {
    for (auto [mark, copies] : helping) {
      if (!Contains(mark)) {
        Insert(mark);
        --copies;
      }
      if (copies > 0) Repeat(mark, copies);
    }
    helping.clear();
  };
  other.ForEach([&](const Mark& mark, uint64_t copies, bool /*is_first*/) {
    Prefetch(mark);
    helping.emplace_back(mark, copies);
    if (helping.size() == 64) take_helping();
  });
  take_helping();
}

void Stage::Save(Writer& writer) const {
  writer.PutArray(table_);
  writer.Put(SortedRepeats());
}

Stage Stage::Load(const Layout& layout, Reader& reader, __uint128_t& copies) {
  constexpr std::string_view kImpossible = "a filter's marks are impossible";
  Stage stage;
  stage.layout_ = layout;
  reader.GetArray(layout.bytes(), stage.table_);
  uint64_t last_key = 0;
  reader.ForEach([&] {
    const auto [key, count] = reader.Get<Repeats>();
    const Mark mark = stage.MarkOfKey(key);
    if (reader.Expect(key > std::exchange(last_key, key) && count > 0 &&
                          mark.bucket < layout.buckets() &&
                          mark.fingerprint != 0 && stage.KeyOf(mark) == key,
                      kImpossible)) {
      stage.Repeat(mark, count);
      stage.homeless_ += stage.SlotsWith(mark, mark.fingerprint) == 0;
    }
  });
  if (!reader.ok()) return stage;
  stage.ForEach([&](const Mark& /*mark*/, uint64_t count, bool is_first) {
    stage.load_ += is_first;
    copies += count;
  });
  reader.Expect(stage.load_ <= layout.capacity, kImpossible);
  return stage;
}

}  // namespace sketchd::cuckoo
