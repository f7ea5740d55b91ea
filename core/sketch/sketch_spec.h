// The functions of concepts.h that need only a spec, for a sketch whose kind
// and window are known only at run time.

#ifndef SKETCHD_CORE_SKETCH_SKETCH_SPEC_H_
#define SKETCHD_CORE_SKETCH_SKETCH_SPEC_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/sketch/kinds.h"
#include "core/sketch/window_spec.h"

namespace sketchd {

struct SketchSpec {
  AnySpec kind;
  std::optional<WindowSpec> window;  // None keeps items for good.

  bool operator==(const SketchSpec&) const = default;
};

std::string_view KindName(const SketchSpec& spec);
bool IsFilter(const SketchSpec& spec);
absl::StatusOr<SketchSpec> Resolve(const SketchSpec& spec);

// These take a resolved spec.
std::string Guarantee(const SketchSpec& spec);
uint64_t BytesAt(const SketchSpec& spec, uint64_t load);
// For a filter, or one slice of its window: the distinct items that it holds
// fully grown.
uint64_t MostItems(const SketchSpec& spec);
absl::StatusOr<uint64_t> LoadOf(const SketchSpec& spec, const AnyInput& input);

// FAILED_PRECONDITION unless the kind is Mergeable.
absl::Status CheckMergeable(const SketchSpec& spec);

// FAILED_PRECONDITION naming the kind or the first field that differs. Kinds
// that cannot be merged never have the same shape.
absl::Status CheckSameKind(const SketchSpec& a, const SketchSpec& b);
absl::Status CheckSameSpec(const SketchSpec& a, const SketchSpec& b);
absl::Status CheckSameShape(const SketchSpec& a, const SketchSpec& b);

// Calls `plain.operator()<S>(spec)`, or for a window
// `windowed.operator()<S>(spec, window)`.
auto VisitSpec(const SketchSpec& spec, auto&& plain, auto&& windowed) {
  return VisitKind(spec.kind, [&]<class S>(const auto& typed) {
    if constexpr (Mergeable<S>) {
      if (spec.window)
        return windowed.template operator()<S>(typed, *spec.window);
    }
    return plain.template operator()<S>(typed);
  });
}

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_SKETCH_SPEC_H_
