#include "core/sketch/leaders.h"

#include <algorithm>

namespace sketchd {

struct Leaders::Outranks {
  bool operator()(const Seat& a, const Seat& b) const {
    if (a.count != b.count) return a.count > b.count;
    return tracked.ItemOf(tracked.entries()[a.place]) <
           tracked.ItemOf(tracked.entries()[b.place]);
  }

  const TrackedItems& tracked;
};

Leaders::Leaders(const TrackedItems& tracked, size_t k) : k_(k) {
  std::vector<Seat> all;
  all.reserve(tracked.size());
  for (const Entry& entry : tracked.entries())
    all.push_back(SeatFor(tracked, entry));
  const auto end =
      all.begin() + static_cast<ptrdiff_t>(std::min(k, all.size()));
  std::ranges::nth_element(all, end, Outranks{tracked});
  seats_.assign(all.begin(), end);
  std::ranges::make_heap(seats_, Outranks{tracked});
}

bool Leaders::Has(const TrackedItems& tracked, const Entry& entry) const {
  return seats_.size() < k_ ||
         !Outranks{tracked}(seats_.front(), SeatFor(tracked, entry));
}

std::vector<std::string> Leaders::Items(const TrackedItems& tracked) const {
  std::vector<size_t> places(seats_.size());
  std::ranges::transform(seats_, places.begin(), &Seat::place);
  // The heap's order depends on when it was made, which replicas do not share.
  std::ranges::sort(places);
  std::vector<std::string> items;
  for (const size_t place : places)
    items.emplace_back(tracked.ItemOf(tracked.entries()[place]));
  return items;
}

const Leaders::Entry* Leaders::Follow(const TrackedItems& tracked,
                                      const Entry& entry, bool was_leader) {
  const auto weakest = [&] { return &tracked.entries()[seats_.front().place]; };
  const Entry* pushed_out = nullptr;
  if (!was_leader && seats_.size() < k_) {
    seats_.push_back(SeatFor(tracked, entry));
    std::ranges::push_heap(seats_, Outranks{tracked});
  } else if (!was_leader && Has(tracked, entry)) {
    pushed_out = weakest();
    ReplaceWeakest(tracked, SeatFor(tracked, entry));
  }
  while (seats_.front().count != weakest()->lower)
    ReplaceWeakest(tracked, SeatFor(tracked, *weakest()));
  return pushed_out;
}

Leaders::Seat Leaders::SeatFor(const TrackedItems& tracked,
                               const Entry& entry) {
  return {entry.lower, static_cast<size_t>(&entry - tracked.entries().data())};
}

void Leaders::ReplaceWeakest(const TrackedItems& tracked, Seat seat) {
  std::ranges::pop_heap(seats_, Outranks{tracked});
  seats_.back() = seat;
  std::ranges::push_heap(seats_, Outranks{tracked});
}

}  // namespace sketchd
