// How large the stages of a Bloom filter are, as pure functions of its spec.
// Saved filters and log replay rely on the exact results, so they are part of
// the stored format.

#ifndef SKETCHD_CORE_SKETCH_BLOOM_SIZING_H_
#define SKETCHD_CORE_SKETCH_BLOOM_SIZING_H_

#include <cstdint>
#include <vector>

#include "core/base/status.h"

namespace sketchd::bloom {

// A block is one cache line of eight 64-bit lanes. In each round an item picks
// one block, six of its lanes, and one bit in each of those.
inline constexpr uint64_t kLanes = 8;
inline constexpr uint64_t kBitsPerRound = 6;
inline constexpr uint64_t kBlockBytes = kLanes * sizeof(uint64_t);
inline constexpr uint32_t kMaxRounds = 12;

struct Layout {
  uint64_t capacity = 0;  // Distinct items.
  uint64_t blocks = 0;
  uint32_t rounds = 0;

  uint64_t bytes() const { return blocks * kBlockBytes; }
  bool operator==(const Layout&) const = default;
};

// The expected false-positive rate of a stage that holds `items`.
double ErrorAt(const Layout& layout, double items);

// The most likely number of distinct items behind `set_bits`.
double ItemsAt(const Layout& layout, uint64_t set_bits);

// What a stage is sized for: a little over `capacity`, so that an unlucky fill
// still keeps the promise.
double WithSlack(uint64_t capacity);

// The first stage of a filter, or why none can keep the promise.
absl::StatusOr<Layout> FirstStage(uint64_t capacity, double error);

// The stages that a filter needs for `items`, or all that fit in `max_bytes`.
// Each doubles the capacity, and their error rates sum to less than `error`.
// FirstStage must have succeeded.
std::vector<Layout> PlanStages(uint64_t capacity, double error,
                               uint64_t max_bytes, uint64_t items);

}  // namespace sketchd::bloom

#endif  // SKETCHD_CORE_SKETCH_BLOOM_SIZING_H_
