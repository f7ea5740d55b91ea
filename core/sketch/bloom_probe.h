// The inner loops of the Bloom filter, in the best vector instructions that the
// CPU has. All of them produce the same bits.

#ifndef SKETCHD_CORE_SKETCH_BLOOM_PROBE_H_
#define SKETCHD_CORE_SKETCH_BLOOM_PROBE_H_

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/base/large_array.h"
#include "core/sketch/bloom_sizing.h"
#include "core/sketch/hash.h"

namespace sketchd::bloom {

struct Stage {
  Layout layout;
  // Distinct items. A merge may take it past the capacity, into the slack.
  uint64_t load = 0;
  LargeArray<uint64_t> lanes;
  // Slow to work out, so it is kept for a load that is nearly the same.
  double error = 0;
  uint64_t error_load = 0;

  uint64_t used() const { return std::min(load, layout.capacity); }
  uint64_t room() const { return layout.capacity - used(); }
};

// Sets found[i] for each hash that the stage contains, and clears none.
void Probe(const Stage& stage, std::span<const Hash> hashes, uint8_t* found);

// As Probe, but inserts each hash that is still not found. The stage must have
// room for them all.
void Insert(Stage& stage, std::span<const Hash> hashes, uint8_t* found);

// For two stages of one layout: the number of bits set in either, which
// UniteBits also leaves set in the first.
uint64_t CountUnionBits(const Stage& a, const Stage& b);
uint64_t UniteBits(Stage& into, const Stage& from);

}  // namespace sketchd::bloom

#endif  // SKETCHD_CORE_SKETCH_BLOOM_PROBE_H_
