#ifndef SKETCHD_CORE_SKETCH_LEADERS_H_
#define SKETCHD_CORE_SKETCH_LEADERS_H_

#include <string>
#include <vector>

#include "core/sketch/tracked_items.h"

namespace sketchd {

// Follows which k tracked items are heaviest while their counts rise. Ties go
// by the items' bytes, so the answer depends on the table alone. Every call
// takes the same table, from which nothing may have been dropped since.
class Leaders {
 public:
  using Entry = TrackedItems::Entry;

  Leaders(const TrackedItems& tracked, size_t k);

  bool Has(const TrackedItems& tracked, const Entry& entry) const;
  std::vector<std::string> Items(const TrackedItems& tracked) const;

  // Call it when an entry has come in or risen. Returns the one that it has
  // pushed out, or null.
  const Entry* Follow(const TrackedItems& tracked, const Entry& entry,
                      bool was_leader);

 private:
  struct Seat {
    uint64_t count = 0;  // It may lag behind the entry's, except at the front.
    size_t place = 0;
  };
  struct Outranks;

  static Seat SeatFor(const TrackedItems& tracked, const Entry& entry);
  void ReplaceWeakest(const TrackedItems& tracked, Seat seat);

  size_t k_;
  std::vector<Seat> seats_;  // A heap, with the weakest at the front.
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_LEADERS_H_
