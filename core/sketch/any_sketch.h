// A sketch whose kind is known only at run time, and the portable bytes that
// exports, imports and merges carry.

#ifndef SKETCHD_CORE_SKETCH_ANY_SKETCH_H_
#define SKETCHD_CORE_SKETCH_ANY_SKETCH_H_

#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/sketch/pipeline.h"
#include "core/sketch/sketch_spec.h"
#include "core/sketch/window.h"

namespace sketchd {

// Only a window heeds `now`, which must never run backwards.
class AnySketch {
 public:
  template <Stored S>
  explicit AnySketch(S sketch)
      : sketch_(std::make_unique<S>(std::move(sketch))) {}
  template <Mergeable S>
  explicit AnySketch(Window<S> window)
      : sketch_(std::make_unique<Window<S>>(std::move(window))) {}

  static absl::StatusOr<AnySketch> Create(const SketchSpec& spec);
  AnySketch Clone() const;

  // Null unless it is a T: a kind, or a Window of one.
  template <class T>
  const T* As() const {
    const Boxed<T>* boxed = std::get_if<Boxed<T>>(&sketch_);
    return boxed ? boxed->get() : nullptr;
  }

  template <class T>
  T* As() {
    return const_cast<T*>(std::as_const(*this).As<T>());
  }

  // Appends the sketch, which must be of kind S, or its slices in `range`.
  template <Stored S>
  void AppendTo(Sketches<S>& sketches, SliceRange range) const {
    if (const S* plain = As<S>()) return sketches.push_back(plain);
    if constexpr (Mergeable<S>) {
      std::ranges::copy(As<Window<S>>()->Slices(range),
                        std::back_inserter(sketches));
    }
  }

  // The sketch, which must be of kind S, or the slices that are live at `now`.
  template <Stored S>
  Sketches<S> LiveAt(Instant now) const {
    if (const S* plain = As<S>()) return {plain};
    if constexpr (Mergeable<S>) {
      const Window<S>& window = *As<Window<S>>();
      return window.Slices(window.window().LiveAt(now));
    }
    return {};
  }

  // Starts to fetch the sketch's own fields, without reading any.
  void Prefetch() const {
    std::visit([](const auto& box) { PrefetchLines(box.get()); }, sketch_);
  }

  SketchSpec spec() const;
  Stats stats(Instant now) const;
  uint64_t bytes() const;
  Fill fill() const;
  // None for a window, or a kind that has no parts to speak of.
  Dimensions dimensions() const;
  // The slices that a window holds. None for an empty one, or any other sketch.
  std::optional<SliceRange> held() const;

  // No receipt means that `event` was too late for the window.
  absl::StatusOr<std::optional<AnyReceipt>> Apply(
      const AnyInput& input, Instant now,
      std::optional<Instant> event = std::nullopt);
  absl::Status Merge(const AnySketch& other, Instant now);
  void Slide(Instant now);
  void Move(Instant since, Instant from, Instant to);

  // The spec and state, for formats that have their own version and checksums.
  void Save(Writer& writer) const;
  static absl::StatusOr<AnySketch> Load(Reader& reader);

  // As Window's, for saving one in pieces. The first does nothing to any other
  // sketch, and the rest need a window.
  void MarkChangedSlices(uint64_t mark);
  std::vector<SliceSummary> slices() const;
  void SaveSlices(std::span<const SliceSummary> some, Writer& writer) const;
  AnySketch CloneSlices(std::span<const SliceSummary> some) const;
  bool TakeSlices(AnySketch& other, std::span<const SliceSummary> some);

  // As Save, with a version and a checksum. Import refuses bytes that are cut
  // short, altered or from a later format with INVALID_ARGUMENT.
  std::string Export() const;
  void Export(const Writer::Sink& sink) const;
  static absl::StatusOr<AnySketch> Import(std::string_view bytes);

 private:
  // Boxed so that a small kind does not pay for the largest.
  template <class S>
  using Boxed = std::unique_ptr<S>;
  template <class S>
  using BoxedWindow = Boxed<Window<S>>;

  boost::mp11::mp_append<PerKind<Boxed>,
                         boost::mp11::mp_transform<BoxedWindow, MergeableKinds>>
      sketch_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_ANY_SKETCH_H_
