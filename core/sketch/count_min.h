// A Count-Min sketch answers "how often was this item added?".
//
// Guarantee: an estimate is never under the true count. With a chance of
//   `confidence` it is at most `error` times the total weight over it.
//   Stats::error is that bound as a count.
// Layout: ln(1 / (1 - confidence)) rows of e / error cells. Cells start at 16
//   bits and all widen to 32, then 64, when the first one needs it. An add
//   raises only the item's lowest cells (conservative update).
// Cost: one cache miss a row.
// Papers: Cormode and Muthukrishnan, "An Improved Data Stream Summary"; Estan
//   and Varghese, "New Directions in Traffic Measurement and Accounting".

#ifndef SKETCHD_CORE_SKETCH_COUNT_MIN_H_
#define SKETCHD_CORE_SKETCH_COUNT_MIN_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/large_array.h"
#include "core/sketch/common.h"
#include "core/sketch/hash.h"

namespace sketchd {

struct CountMinSpec {
  double error = 1e-5;       // The overcount, as a share of the total weight.
  double confidence = 0.99;  // The chance that an estimate is within `error`.
  bool ignore_case = false;

  static constexpr std::array kFieldNames = {"error", "confidence",
                                             "ignore_case"};
  bool operator==(const CountMinSpec&) const = default;
};

struct WeightedHashes {
  Hashes hashes;
  Weights weights;  // One for each hash, or none for all 1.
};

// An item's true count is at most its estimate, and with a chance of
// `confidence` at least the estimate less `max_overcount`.
struct Counts {
  Weights estimates;
  uint64_t max_overcount = 0;
  double confidence = 1;
  uint64_t total_weight = 0;
};

// Models Mergeable; concepts.h has the contract of the uncommented methods.
class CountMin {
 public:
  using Spec = CountMinSpec;
  using Input = WeightedHashes;
  using Receipt = Nothing;
  using Question = Hashes;
  using Answer = Counts;
  static constexpr std::string_view kName = "countmin";

  struct Shape {
    uint64_t width = 0;
    uint64_t depth = 0;
  };

  static absl::StatusOr<CountMin> Create(const Spec& spec);
  // The spec that gives that shape or, if none does, a wider one which is as
  // unlikely to overcount by 2 / width of the total weight.
  static Spec SpecFor(Shape shape);

  // Takes a weight for each item, or none for all 1. OUT_OF_RANGE if the total
  // weight would not fit 64 bits.
  absl::Status Add(Items items, std::span<const uint64_t> weights = {});
  Counts Count(Items items) const;
  absl::Status Merge(const CountMin& other);

  absl::StatusOr<Nothing> Apply(const WeightedHashes& input);
  static Counts Ask(Union<CountMin> sketches, const Hashes& hashes);
  static double ErrorOf(Union<CountMin> sketches) {
    return SumOfErrors(sketches);
  }

  const Spec& spec() const { return spec_; }
  const Shape& shape() const { return shape_; }
  Stats stats() const;
  Dimensions dimensions() const;
  Fill fill() const;

  static absl::StatusOr<Spec> Resolve(const Spec& spec);
  static std::string Guarantee(const Spec& spec);
  static absl::Status CheckSameShape(const Spec& a, const Spec& b);
  static absl::StatusOr<uint64_t> LoadOf(const Spec& spec,
                                         const WeightedHashes& input);
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static CountMin Load(const Spec& spec, Reader& reader);

 private:
  explicit CountMin(const Spec& spec);

  uint64_t MaxOvercount(uint64_t total_weight) const;
  void WidenToHold(uint64_t count);

  Spec spec_;
  Shape shape_;
  uint64_t items_ = 0;
  uint64_t total_weight_ = 0;
  uint64_t largest_cell_ = 0;
  // Row after row, in the narrowest type that holds largest_cell_.
  std::variant<LargeArray<uint16_t>, LargeArray<uint32_t>, LargeArray<uint64_t>>
      cells_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_COUNT_MIN_H_
