// What the kinds of sketch have in common: reports, limits and checks.

#ifndef SKETCHD_CORE_SKETCH_COMMON_H_
#define SKETCHD_CORE_SKETCH_COMMON_H_

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/codec.h"
#include "core/base/status.h"

namespace sketchd {

// No single sketch is allowed to be larger.
inline constexpr uint64_t kMaxSketchBytes = uint64_t{64} << 30;

// A 0 or 1 for each item. Bytes, because std::vector<bool> is slow to fill.
using Flags = SmallVector<uint8_t>;

// A weight, or a count, for each item.
using Weights = SmallVector<uint64_t>;

// The sketches whose union a question is about.
template <class Sketch>
using Union = std::span<const Sketch* const>;

// Room for one, without allocating for a window of the default slices.
template <class Sketch>
using Sketches = SmallVector<const Sketch*, 16>;

// The receipt or question of a kind that needs none.
struct Nothing {};

struct Stats {
  uint64_t items = 0;  // Exactly how many were added, repeats included.
  uint64_t bytes = 0;
  double error = 0;  // As of now, in the unit that the kind's header gives.

  bool operator==(const Stats&) const = default;
};

// How close a sketch is to allocating. Load is whatever makes the kind grow:
// distinct items for a filter, weight for a table of counters.
struct Fill {
  uint64_t load = 0;
  uint64_t limit = 0;  // The highest load that the present bytes can hold.
  // Bytes that BytesAt leaves out, and the most that a unit of load adds to
  // them.
  uint64_t extra_bytes = 0;
  uint64_t extra_per_load = 0;
};

// How often a sketch that keeps items apart holds each of some.
struct Tallies {
  Weights counts;
  Flags in_top;  // For a top-K: whether each is among the k heaviest.
};

// The sizes of a sketch's own parts, by name.
using Dimensions = std::vector<std::pair<std::string_view, uint64_t>>;

// The true count lies in [lower, upper] at least 95% of the time.
struct DistinctCount {
  // The same, for a count that is certainly from `least` to `most`.
  DistinctCount Within(uint64_t least, uint64_t most) const {
    const auto within = [&](uint64_t count) {
      return std::min(std::max(count, least), most);
    };
    return {within(estimate), within(lower), within(upper), error};
  }
  uint64_t estimate = 0;
  uint64_t lower = 0;
  uint64_t upper = 0;
  double error = 0;  // The relative standard error.
};

// `value`, which is not negative, or the highest count.
inline uint64_t ToCount(double value) {
  return value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX;
}

template <class Sketch>
double SumOfErrors(Union<Sketch> sketches) {
  double sum = 0;
  for (const Sketch* sketch : sketches) sum += sketch->stats().error;
  return sum;
}

// INVALID_ARGUMENT unless 0 < value < 1.
absl::Status CheckFraction(std::string_view field, double value);

// INVALID_ARGUMENT if `bytes` is over kMaxSketchBytes, advising `remedy`.
absl::Status CheckSize(double bytes, std::string_view remedy);

// The sum of the weights of `count` items. There must be one for each, or none
// for all 1.
absl::StatusOr<uint64_t> TotalWeight(std::span<const uint64_t> weights,
                                     size_t count);

inline void AddSaturating(uint64_t& sum, uint64_t more) {
  sum += std::min(more, UINT64_MAX - sum);
}

// OUT_OF_RANGE if the sum does not fit 64 bits.
absl::StatusOr<uint64_t> CheckedSum(uint64_t a, uint64_t b);

// The value of a spec's field, as messages show it.
inline std::string FormatField(double value) { return FormatNumber(value); }
inline std::string FormatField(bool value) { return value ? "true" : "false"; }
inline std::string FormatField(std::string_view value) {
  return std::string(value);
}
std::string FormatField(std::integral auto value) {
  return std::to_string(value);
}

// FAILED_PRECONDITION naming `field`.
absl::Status Differs(std::string_view field, const auto& a, const auto& b) {
  return FailedPrecondition("{} differs ({} and {})", field, FormatField(a),
                            FormatField(b));
}

// FAILED_PRECONDITION naming the first field in which two specs differ.
template <class Spec>
absl::Status CheckSameFields(const Spec& a, const Spec& b) {
  constexpr size_t kCount = boost::pfr::tuple_size_v<Spec>;
  static_assert(Spec::kFieldNames.size() == kCount);
  absl::Status status;
  boost::mp11::mp_for_each<boost::mp11::mp_iota_c<kCount>>([&](auto index) {
    const auto& in_a = boost::pfr::get<index>(a);
    const auto& in_b = boost::pfr::get<index>(b);
    if (in_a != in_b) {
      status.Update(Differs(Spec::kFieldNames[index], in_a, in_b));
    }
  });
  return status;
}

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_COMMON_H_
