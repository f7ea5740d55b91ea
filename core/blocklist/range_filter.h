// The part of a compact filter that flags addresses. Checks of named hosts
// never touch it.
//
// Guarantee: it flags every address in its ranges. It flags no other IPv4
//   address, and another IPv6 address only in a /62 that a range touches.
// Layout: addresses are points on one line. The filter is the sorted points at
//   which a run of flagged ones starts or has just ended, its edges.
// Cost: at most 16 bytes for each range.

#ifndef SKETCHD_CORE_BLOCKLIST_RANGE_FILTER_H_
#define SKETCHD_CORE_BLOCKLIST_RANGE_FILTER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/codec.h"
#include "core/blocklist/address.h"

namespace sketchd::blocklist {

// Cheap to copy.
class RangeFilter {
 public:
  using Edges = std::vector<uint64_t>;
  // Every edge has this bit and no prefix does, so one list can hold both.
  static constexpr uint64_t kEdgeBit = uint64_t{1} << 63;

  // The edges of the union of `ranges`, in rising order.
  static Edges EdgesOf(std::span<const AddressRange> ranges);

  bool Flags(const Address& address) const;

  // The edges that are in just one of this filter and `others`.
  Edges Differences(std::span<const uint64_t> others) const;
  // Removes those that it has and adds the others. They must be in rising
  // order.
  void Toggle(std::span<const uint64_t> edges);

  const Edges& edges() const { return *edges_; }
  bool empty() const { return edges_->empty(); }
  uint64_t bytes() const { return edges_->size() * sizeof(uint64_t); }
  // Equal for equal filters, and 0 for an empty one.
  uint64_t digest() const { return digest_; }

  static void Save(std::span<const uint64_t> edges, Writer& writer);
  static Edges Load(Reader& reader);

 private:
  std::shared_ptr<const Edges> edges_ = std::make_shared<Edges>();
  uint64_t digest_ = 0;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_RANGE_FILTER_H_
