#include "core/blocklist/range_filter.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/sort.h"

namespace sketchd::blocklist {
namespace {

uint64_t PointOf(const Address& address) {
  constexpr uint64_t kFirstV6 = uint64_t{1} << 32;
  return RangeFilter::kEdgeBit +
         static_cast<uint64_t>(address.is_v6 ? kFirstV6 + (address.number >> 66)
                                             : address.number);
}

}  // namespace

RangeFilter::Edges RangeFilter::EdgesOf(std::span<const AddressRange> ranges) {
  Edges starts;
  Edges ends;
  for (const AddressRange& range : ranges) {
    starts.push_back(PointOf(range.first));
    ends.push_back(PointOf(range.last) + 1);
  }
  // Sorted apart, they still show each gap: there, as many ranges have ended as
  // have started.
  SortNumbers(starts);
  SortNumbers(ends);
  Edges edges;
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (i > 0 && starts[i] <= edges.back()) {
      edges.back() = ends[i];
    } else {
      edges.insert(edges.end(), {starts[i], ends[i]});
    }
  }
  return edges;
}

bool RangeFilter::Flags(const Address& address) const {
  const auto next = std::ranges::upper_bound(*edges_, PointOf(address));
  return (next - edges_->begin()) % 2 == 1;
}

RangeFilter::Edges RangeFilter::Differences(
    std::span<const uint64_t> others) const {
  Edges differences;
  std::ranges::set_symmetric_difference(*edges_, others,
                                        std::back_inserter(differences));
  differences.shrink_to_fit();
  return differences;
}

void RangeFilter::Toggle(std::span<const uint64_t> edges) {
  if (edges.empty()) return;
  edges_ = std::make_shared<Edges>(Differences(edges));
  for (const uint64_t edge : edges) digest_ ^= Mix(edge);
}

void RangeFilter::Save(std::span<const uint64_t> edges, Writer& writer) {
  writer.Put(uint64_t{edges.size()});
  uint64_t last = kEdgeBit - 1;
  for (const uint64_t edge : edges)
    writer.PutVarint(edge - std::exchange(last, edge));
}

RangeFilter::Edges RangeFilter::Load(Reader& reader) {
  Edges edges;
  uint64_t last = kEdgeBit - 1;
  reader.ForEach([&] {
    const uint64_t edge = last + reader.GetVarint();
    if (reader.Expect(edge > last, "the ranges are impossible"))
      edges.push_back(last = edge);
  });
  return edges;
}

}  // namespace sketchd::blocklist
