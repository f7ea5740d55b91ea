// A Bloom filter answers "was this item added?".
//
// Guarantee: an added item is always found; any other is found with a chance of
//   at most `error`, however far the filter has grown. Stats::error is that
//   chance at the present fill.
// Layout: stages of cache-line blocks. Only the last stage takes new items;
//   once it is full, another doubles the capacity at a smaller share of the
//   error.
// Cost: 20 bits an item at 1e-4. One cache miss a stage for most absent items,
//   two for an add or a hit.
// Papers: Putze, Sanders and Singler, "Cache-, Hash- and Space-Efficient Bloom
//   Filters"; Almeida and others, "Scalable Bloom Filters".

#ifndef SKETCHD_CORE_SKETCH_BLOOM_FILTER_H_
#define SKETCHD_CORE_SKETCH_BLOOM_FILTER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/sketch/bloom_probe.h"
#include "core/sketch/filter.h"

namespace sketchd {

class BloomFilter;
using BloomSpec = FilterSpec<BloomFilter>;

// Models Mergeable; concepts.h has the contract of the uncommented methods.
class BloomFilter {
 public:
  using Spec = BloomSpec;
  using Input = Hashes;
  using Receipt = Flags;
  using Question = Hashes;
  using Answer = Membership;
  static constexpr std::string_view kName = "bloom";

  static absl::StatusOr<BloomFilter> Create(const Spec& spec);

  // Flags the items that are new. No item is ever new twice; a false positive
  // is not new even once. RESOURCE_EXHAUSTED, with nothing added, if the new
  // items do not fit.
  absl::StatusOr<Flags> Add(Items items);
  Membership Contains(Items items) const;

  // FAILED_PRECONDITION, saying what capacity it takes, if the union is too
  // full to keep the promised error.
  absl::Status Merge(const BloomFilter& other);

  absl::StatusOr<Flags> Apply(const Hashes& hashes);
  static Membership Ask(Union<BloomFilter> filters, const Hashes& hashes);
  static double ErrorOf(Union<BloomFilter> filters) {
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
                                         const Hashes& hashes);
  static uint64_t MostItems(const Spec& spec);  // Distinct ones, fully grown.
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static BloomFilter Load(const Spec& spec, Reader& reader);

 private:
  explicit BloomFilter(const Spec& spec) : spec_(spec) {}

  // The stages needed once `hashes` are in, or why they do not fit.
  absl::StatusOr<std::vector<bloom::Layout>> PlanFor(
      const Hashes& hashes) const;
  void AddStage(const bloom::Layout& layout);

  Spec spec_;
  uint64_t items_ = 0;
  std::vector<bloom::Stage> stages_;  // All but the last are full.
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_BLOOM_FILTER_H_
