// One table of a cuckoo filter: a multiset of marks, each a fingerprint in
// either of two buckets. Everything here is part of the stored format.

#ifndef SKETCHD_CORE_SKETCH_CUCKOO_STAGE_H_
#define SKETCHD_CORE_SKETCH_CUCKOO_STAGE_H_

#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/codec.h"
#include "core/base/large_array.h"
#include "core/sketch/hash.h"

namespace sketchd::cuckoo {

inline constexpr uint64_t kSlotsPerBucket = 4;
// How often an insertion moves marks before one is left without a slot.
inline constexpr uint64_t kMaxKicks = 256;
// What a mark with repeats costs, on average over the sizes of their table.
inline constexpr uint64_t kRepeatBytes = 32;

// All that a stage knows of an item.
struct Mark {
  uint64_t bucket;
  uint64_t other_bucket;
  uint64_t fingerprint;  // Never 0, which is an empty slot.
};

// A later stage appends bits to the first one's bucket numbers and
// fingerprints. So items with one mark there have one in every earlier stage.
struct Layout {
  uint64_t buckets() const { return first_buckets << extra_bucket_bits; }
  uint64_t bits() const { return first_bits + extra_bits; }
  // With room to read the last slot as a whole word.
  uint64_t bytes() const {
    return buckets() * kSlotsPerBucket * bits() / 8 + sizeof(uint64_t);
  }
  // The chance that two items have the same mark.
  double CollisionRate() const {
    return 2 / static_cast<double>(buckets()) /
           static_cast<double>(fingerprints());
  }

  Mark MarkOf(Hash hash) const {
    return MarkAt(Reduce(hash, buckets()), Reduce(Stir(hash), fingerprints()) +
                                               (uint64_t{1} << extra_bits));
  }

  // Reflects the bucket about a point that the fingerprint picks, which works
  // for any number of buckets, and flips some of its extra bits.
  Mark MarkAt(uint64_t bucket, uint64_t fingerprint) const {
    const Hash hash = Mix(fingerprint >> extra_bits);
    const uint64_t point = Reduce(hash, first_buckets);
    const uint64_t first = bucket >> extra_bucket_bits;
    const uint64_t mirror = point - first + (point < first ? first_buckets : 0);
    const uint64_t flips = (first ^ mirror) << extra_bucket_bits |
                           Reduce(Stir(hash), uint64_t{1} << extra_bucket_bits);
    return {bucket, bucket ^ flips, fingerprint};
  }

  uint64_t fingerprints() const {
    return ((uint64_t{1} << first_bits) - 1) << extra_bits;
  }

  uint64_t capacity = 0;  // Distinct marks.
  uint64_t first_buckets = 0;
  uint64_t first_bits = 0;
  uint64_t extra_bucket_bits = 0;
  uint64_t extra_bits = 0;
};

class Stage {
 public:
  explicit Stage(const Layout& layout)
      : layout_(layout), table_(layout.bytes()) {}

  const Layout& layout() const { return layout_; }
  uint64_t load() const { return load_; }  // Distinct marks.
  uint64_t repeat_bytes() const { return repeats_.size() * kRepeatBytes; }

  // GCC drops a call to a function that only prefetches.
  [[gnu::always_inline]] void Prefetch(const Mark& mark) const {
    for (const uint64_t bucket : {mark.bucket, mark.other_bucket}) {
      const uint64_t first = bucket * kSlotsPerBucket;
      __builtin_prefetch(&table_[first * layout_.bits() / 8]);
      __builtin_prefetch(
          &table_[(first + kSlotsPerBucket - 1) * layout_.bits() / 8 + 7]);
    }
  }

  bool Contains(const Mark& mark) const {
    return SlotsWith(mark, mark.fingerprint) != 0 ||
           (homeless_ > 0 && repeats_.contains(KeyOf(mark)));
  }

  uint64_t CopiesOf(const Mark& mark) const {
    const auto repeats = repeats_.find(KeyOf(mark));
    return (SlotsWith(mark, mark.fingerprint) != 0) +
           (repeats == repeats_.end() ? 0 : repeats->second);
  }

  // For a mark that it does not contain. Never fails.
  void Insert(const Mark& mark);
  // For a mark that it contains: more copies, or one fewer.
  void Repeat(const Mark& mark, uint64_t copies) {
    repeats_[KeyOf(mark)] += copies;
  }
  void Remove(const Mark& mark);

  // For a stage of the same layout: how many of its marks this one lacks, and
  // adding them all.
  uint64_t CountMissing(const Stage& other) const;
  void Merge(const Stage& other);

  void Save(Writer& writer) const;
  // Adds the number of copies that it holds to `copies`.
  static Stage Load(const Layout& layout, Reader& reader, __uint128_t& copies);

 private:
  struct Repeats {
    uint64_t key;
    uint64_t copies;
  };

  Stage() = default;

  uint64_t Get(uint64_t slot) const {
    const uint64_t bit = slot * layout_.bits();
    uint64_t word;
    std::memcpy(&word, &table_[bit / 8], sizeof(word));
    return word >> bit % 8 & ((uint64_t{1} << layout_.bits()) - 1);
  }
  // Returns what was there.
  uint64_t Exchange(uint64_t slot, uint64_t fingerprint);

  // A bit for each slot of the mark's two buckets that holds `fingerprint`.
  uint32_t SlotsWith(const Mark& mark, uint64_t fingerprint) const {
    uint32_t slots = 0;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 2 * kSlotsPerBucket; ++i) {
      slots |= uint32_t{Get(SlotOf(mark, i)) == fingerprint} << i;
    }
    return slots;
  }
  static uint64_t SlotOf(const Mark& mark, uint32_t index) {
    return (index < kSlotsPerBucket ? mark.bucket : mark.other_bucket) *
               kSlotsPerBucket +
           index % kSlotsPerBucket;
  }

  uint64_t KeyOf(const Mark& mark) const {
    return std::min(mark.bucket, mark.other_bucket) << layout_.bits() |
           mark.fingerprint;
  }
  Mark MarkOfKey(uint64_t key) const {
    return layout_.MarkAt(key >> layout_.bits(),
                          key & ((uint64_t{1} << layout_.bits()) - 1));
  }
  std::vector<Repeats> SortedRepeats() const;
  // Calls `visit(mark, copies, is_first)` for each slot in use, then for each
  // entry of repeats_. `is_first` holds once for a mark.
  void ForEach(auto visit) const;

  Layout layout_;
  LargeArray<uint8_t> table_;  // Slots of bits() bits, with no gaps.
  // The copies that have no slot: all but the first of a repeated mark, and
  // all of a homeless one, for which no slot could be freed.
  absl::flat_hash_map<uint64_t, uint64_t> repeats_;
  uint64_t homeless_ = 0;
  uint64_t load_ = 0;
};

}  // namespace sketchd::cuckoo

#endif  // SKETCHD_CORE_SKETCH_CUCKOO_STAGE_H_
