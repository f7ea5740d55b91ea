// A cuckoo filter answers "is this item in the set?", and can remove items.
//
// Guarantee: an item added more often than removed is always found, provided
//   that only added items are removed. Any other is found with a chance of at
//   most `error`, however far the filter has grown. Stats::error is that chance
//   at the present fill.
// Layout: stages (cuckoo_stage.h), each doubling the capacity with longer
//   fingerprints. A removal takes the match in the latest stage. If that was
//   another item's, the two look alike in every earlier stage too, so the
//   removed item's own mark now stands for the other.
// Cost: 18.9 bits an item at 1e-4, and 32 bytes for an item that has repeats,
//   however many. Two cache misses a stage.
// Paper: Fan, Andersen, Kaminsky and Mitzenmacher, "Cuckoo Filter: Practically
//   Better Than Bloom".

#ifndef SKETCHD_CORE_SKETCH_CUCKOO_FILTER_H_
#define SKETCHD_CORE_SKETCH_CUCKOO_FILTER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/sketch/cuckoo_stage.h"
#include "core/sketch/filter.h"

namespace sketchd {

class CuckooFilter;
using CuckooSpec = FilterSpec<CuckooFilter>;

struct CuckooEdit {
  Hashes hashes;
  bool remove = false;
};

// Models Mergeable and Removable; concepts.h has the contract of the
// uncommented methods. Stats::items is adds less removals.
class CuckooFilter {
 public:
  using Spec = CuckooSpec;
  using Input = CuckooEdit;
  using Receipt = Flags;
  using Question = Hashes;
  using Answer = Membership;
  static constexpr std::string_view kName = "cuckoo";

  static absl::StatusOr<CuckooFilter> Create(const Spec& spec);

  // Adds one copy of each item, and flags those that were not found before.
  // RESOURCE_EXHAUSTED, with nothing added, if the new items do not fit.
  absl::StatusOr<Flags> Add(Items items);
  // Removes one copy of each item, and flags those that were found. An item
  // that was never added is found with a chance of `error`, and then takes
  // another's copy with it.
  absl::StatusOr<Flags> Remove(Items items);
  Membership Contains(Items items) const;

  // FAILED_PRECONDITION, saying what capacity it takes, if the union is too
  // full to keep the promised error.
  absl::Status Merge(const CuckooFilter& other);

  absl::StatusOr<Flags> Apply(const CuckooEdit& edit);
  static Membership Ask(Union<CuckooFilter> filters, const Hashes& hashes);
  // Each item's copies. With a chance of the error, they include a
  // look-alike's.
  static Tallies Tally(Union<CuckooFilter> filters, const CuckooEdit& items);
  static double ErrorOf(Union<CuckooFilter> filters) {
    return std::min(1.0, SumOfErrors(filters));
  }

  const Spec& spec() const { return spec_; }
  Stats stats() const;
  Dimensions dimensions() const;
  Fill fill() const;

  static absl::StatusOr<Spec> Resolve(Spec spec);
  static std::string Guarantee(const Spec& spec);
  static absl::Status CheckSameShape(const Spec& a, const Spec& b) {
    return filter::CheckSameShape(a, b);
  }
  static absl::StatusOr<uint64_t> LoadOf(const Spec& spec,
                                         const CuckooEdit& edit);
  static uint64_t MostItems(const Spec& spec);  // Distinct ones, fully grown.
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static CuckooFilter Load(const Spec& spec, Reader& reader);

 private:
  explicit CuckooFilter(const Spec& spec) : spec_(spec) {}

  absl::Status CheckRoom(const Hashes& hashes) const;
  // For each hash in order, calls `found(stage, mark)` with the latest stage
  // that contains it, or else `absent(hash)`. Flags those that were found.
  Flags ForEachMatch(const Hashes& hashes, auto found, auto absent);
  void Insert(Hash hash);

  Spec spec_;
  uint64_t items_ = 0;
  std::vector<cuckoo::Stage> stages_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_CUCKOO_FILTER_H_
