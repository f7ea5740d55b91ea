// Adds and removals on a sketch of any kind: with a report, on a condition, or
// a part at a time.

#ifndef SKETCHD_CORE_SKETCH_EDITS_H_
#define SKETCHD_CORE_SKETCH_EDITS_H_

#include <optional>
#include <string>
#include <vector>

#include "core/sketch/any_sketch.h"

namespace sketchd {

struct EditOptions {
  bool report = false;     // Fill in a Report.
  bool if_absent = false;  // Leave out the items that a filter already has.
  // Go ahead if the sketch has another spec which takes the same input.
  bool any_spec = false;

  bool operator==(const EditOptions&) const = default;
};

// What an add did. Of a window, it speaks of all live slices together.
struct Report {
  // For each item. Count-Min: its estimate, just after its own add.
  // HyperLogLog: 1 if it is certainly new. Top-K: how many it pushed out.
  Weights counts;
  // HyperLogLog: whether some item is certainly new.
  bool changed = false;
  // Top-K: the items that were pushed out of the top k, in order.
  std::vector<std::string> left;
};

// INVALID_ARGUMENT if the kind cannot do as the options ask.
absl::Status CheckOptions(const SketchSpec& spec, EditOptions options);

// Whether an input that was made for one spec means the same under the other.
bool TakeTheSameInput(const SketchSpec& a, const SketchSpec& b);

// False if a report puts all that happened down to the add's last item.
bool ReportsByItem(const SketchSpec& spec);

// As AnySketch::Apply, with options that pass CheckOptions.
absl::StatusOr<std::optional<AnyReceipt>> ApplyEdit(
    AnySketch& sketch, const AnyInput& input, Instant now,
    std::optional<Instant> event, EditOptions options, Report& report);

// How many items, values or documents an input has.
size_t CountOf(const AnyInput& input);

// Takes an input apart, from its start. The input must outlive it.
class Splitter {
 public:
  explicit Splitter(const AnyInput& input) : input_(input) {}

  // The items from the end of the last part up to `end`.
  AnyInput TakeUpTo(size_t end);

 private:
  const AnyInput& input_;
  size_t items_taken_ = 0;
  size_t bytes_taken_ = 0;
};

// Null unless the kind's receipt has a flag for each item.
const Flags* FlagsOf(const AnyReceipt& receipt);

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_EDITS_H_
