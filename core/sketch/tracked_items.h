#ifndef SKETCHD_CORE_SKETCH_TRACKED_ITEMS_H_
#define SKETCHD_CORE_SKETCH_TRACKED_ITEMS_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/sketch/hash.h"

namespace sketchd {

// The table of a top-K: items with bounds on their counts, in the order that
// they came in. Half of it is dropped at a time, so it keeps the items end to
// end and needs no allocation, and no way to erase, for a single one.
class TrackedItems {
 public:
  struct Entry {
    uint64_t lower = 0;
    uint64_t upper = 0;
    Hash hash = 0;  // From HashForTable.
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  size_t size() const { return entries_.size(); }
  size_t item_bytes() const { return bytes_.size(); }
  std::span<Entry> entries() { return entries_; }
  std::span<const Entry> entries() const { return entries_; }
  std::string_view ItemOf(const Entry& entry) const {
    return {bytes_.data() + entry.offset, entry.size};
  }

  // Null if it is not tracked.
  const Entry* Find(std::string_view item, Hash hash) const;

  // A new one starts with the bounds 0 and `upper`.
  Entry& FindOrAdd(std::string_view item, Hash hash, uint64_t upper) {
    if (4 * entries_.size() >= slots_.size()) Reindex(2 * slots_.size());
    size_t slot = hash;
    for (; slots_[slot &= slots_.size() - 1] != 0; ++slot) {
      Entry& entry = entries_[slots_[slot] - 1];
      if (entry.hash == hash && ItemOf(entry) == item) return entry;
    }
    slots_[slot] = entries_.size() + 1;
    Entry& entry = entries_.emplace_back(
        Entry{0, upper, hash, static_cast<uint32_t>(bytes_.size()),
              static_cast<uint32_t>(item.size())});
    bytes_.insert(bytes_.end(), item.begin(), item.end());
    return entry;
  }

  // Keeps the `count` with the highest upper bounds, the earliest among equals,
  // and returns the highest of the rest. There must be more than that.
  uint64_t KeepHeaviest(size_t count);

 private:
  void Reindex(size_t slots);

  std::vector<Entry> entries_;
  std::vector<char> bytes_;
  // An entry's place from 1, or 0. At most a quarter full, so that most probes
  // end at once.
  std::vector<uint32_t> slots_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_TRACKED_ITEMS_H_
