#include "core/sketch/tracked_items.h"

#include <algorithm>
#include <cstring>

#include "core/base/sort.h"

namespace sketchd {

const TrackedItems::Entry* TrackedItems::Find(std::string_view item,
                                              Hash hash) const {
  if (slots_.empty()) return nullptr;
  for (size_t slot = hash; slots_[slot &= slots_.size() - 1] != 0; ++slot) {
    const Entry& entry = entries_[slots_[slot] - 1];
    if (entry.hash == hash && ItemOf(entry) == item) return &entry;
  }
  return nullptr;
}

uint64_t TrackedItems::KeepHeaviest(size_t count) {
  std::vector<uint64_t> uppers(entries_.size());
  std::ranges::transform(entries_, uppers.begin(), &Entry::upper);
  SortNumbers(uppers);
  const auto first_kept = uppers.end() - static_cast<ptrdiff_t>(count);
  const uint64_t cut = first_kept[-1];
  auto ties = std::upper_bound(first_kept, uppers.end(), cut) - first_kept;

  size_t kept = 0;
  for (const Entry& entry : entries_) {
    const bool keep =
        (entry.upper > cut) + (entry.upper == cut && ties > 0) > 0;
    ties -= entry.upper == cut;
    entries_[kept] = entry;
    kept += keep;
  }
  entries_.resize(kept);

  uint32_t end = 0;
  for (Entry& entry : entries_) {
    if (entry.offset != end)
      std::memmove(bytes_.data() + end, bytes_.data() + entry.offset,
                   entry.size);
    entry.offset = end;
    end += entry.size;
  }
  bytes_.resize(end);
  // Long items may have made way for short ones.
  if (bytes_.capacity() > 4 * (bytes_.size() + 16 * kept))
    bytes_.shrink_to_fit();
  Reindex(slots_.size());
  return cut;
}

void TrackedItems::Reindex(size_t slots) {
  slots_.assign(std::max<size_t>(slots, 8), 0);
  for (uint32_t place = 1; place <= entries_.size(); ++place) {
    size_t slot = entries_[place - 1].hash;
    while (slots_[slot &= slots_.size() - 1] != 0) ++slot;
    slots_[slot] = place;
  }
}

}  // namespace sketchd
