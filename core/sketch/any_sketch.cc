#include "core/sketch/any_sketch.h"

#include "core/base/envelope.h"

namespace sketchd {
namespace {

constexpr Envelope kEnvelope{"sketchdX", 1};

template <class T>
concept Windowed = requires { typename T::Kind; };

// Calls `visit` with what is in the box.
auto Unboxed(const auto& box, auto visit) {
  return std::visit([&](const auto& boxed) { return visit(*boxed); }, box);
}

// The same if that is a window.
void IfWindow(const auto& box, auto visit) {
  Unboxed(box, [&]<class T>(T& sketch) {
    if constexpr (Windowed<T>) visit(sketch);
  });
}

template <Stored S>
absl::StatusOr<std::optional<ReceiptOf<S>>> ApplyTo(
    S& sketch, const InputOf<S>& input, Instant /*now*/,
    std::optional<Instant> /*event*/) {
  return sketch.Apply(input);
}

template <Mergeable S>
absl::StatusOr<std::optional<ReceiptOf<S>>> ApplyTo(
    Window<S>& window, const InputOf<S>& input, Instant now,
    std::optional<Instant> event) {
  return window.Apply(input, now, event);
}

template <class T>
struct KindIn : std::type_identity<T> {};
template <class S>
struct KindIn<Window<S>> : std::type_identity<S> {};

}  // namespace

absl::StatusOr<AnySketch> AnySketch::Create(const SketchSpec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  return VisitSpec(
      spec,
      []<class S>(const auto& typed) { return AnySketch(*S::Create(typed)); },
      []<class S>(const auto& typed, const WindowSpec& window) {
        return AnySketch(*Window<S>::Create(typed, window));
      });
}

AnySketch AnySketch::Clone() const {
  return Unboxed(sketch_, [](const auto& sketch) { return AnySketch(sketch); });
}

SketchSpec AnySketch::spec() const {
  return Unboxed(sketch_, []<class T>(const T& sketch) {
    SketchSpec spec{sketch.spec()};
    if constexpr (Windowed<T>) spec.window = sketch.window();
    return spec;
  });
}

Stats AnySketch::stats(Instant now) const {
  return Unboxed(sketch_, [&]<class T>(const T& sketch) {
    if constexpr (Windowed<T>) {
      return sketch.stats(now);
    } else {
      return sketch.stats();
    }
  });
}

// A window's bytes do not depend on the time, and then it has no errors to sum.
uint64_t AnySketch::bytes() const { return stats(kEndOfTime).bytes; }

Fill AnySketch::fill() const {
  return Unboxed(sketch_, [](const auto& sketch) { return sketch.fill(); });
}

Dimensions AnySketch::dimensions() const {
  return Unboxed(sketch_, [](const auto& sketch) {
    if constexpr (requires { sketch.dimensions(); }) return sketch.dimensions();
    return Dimensions();
  });
}

std::optional<SliceRange> AnySketch::held() const {
  return Unboxed(sketch_, []<class T>(const T& sketch) {
    if constexpr (Windowed<T>) return sketch.held();
    return std::optional<SliceRange>();
  });
}

void AnySketch::Slide(Instant now) {
  IfWindow(sketch_, [&](auto& window) { window.Slide(now); });
}

void AnySketch::Move(Instant since, Instant from, Instant to) {
  IfWindow(sketch_, [&](auto& window) { window.Move(since, from, to); });
}

void AnySketch::MarkChangedSlices(uint64_t mark) {
  IfWindow(sketch_, [&](auto& window) { window.MarkChangedSlices(mark); });
}

std::vector<SliceSummary> AnySketch::slices() const {
  std::vector<SliceSummary> slices;
  IfWindow(sketch_, [&](const auto& window) { slices = window.slices(); });
  return slices;
}

void AnySketch::SaveSlices(std::span<const SliceSummary> some,
                           Writer& writer) const {
  writer.Put(spec());
  IfWindow(sketch_, [&](const auto& window) { window.Save(some, writer); });
}

AnySketch AnySketch::CloneSlices(std::span<const SliceSummary> some) const {
  std::optional<AnySketch> copy;
  IfWindow(sketch_,
           [&](const auto& window) { copy.emplace(window.Clone(some)); });
  return std::move(copy).value();
}

bool AnySketch::TakeSlices(AnySketch& other,
                           std::span<const SliceSummary> some) {
  bool taken = false;
  IfWindow(sketch_, [&]<class T>(T& window) {
    taken = window.Take(*std::get<Boxed<T>>(other.sketch_), some);
  });
  return taken;
}

absl::StatusOr<std::optional<AnyReceipt>> AnySketch::Apply(
    const AnyInput& input, Instant now, std::optional<Instant> event) {
  return Unboxed(
      sketch_,
      [&]<class T>(T& sketch) -> absl::StatusOr<std::optional<AnyReceipt>> {
        using S = typename KindIn<T>::type;
        const auto* typed = std::get_if<kKindIndex<S>>(&input);
        if (typed == nullptr) {
          return FailedPrecondition("the input is for another kind of sketch");
        }
        SKETCHD_ASSIGN_OR_RETURN(auto receipt,
                                 ApplyTo<S>(sketch, *typed, now, event));
        if (!receipt) return std::nullopt;
        return ForKind<AnyReceipt, S>(*std::move(receipt));
      });
}

absl::Status AnySketch::Merge(const AnySketch& other, Instant now) {
  absl::Status status = CheckSameShape(spec(), other.spec());
  if (!status.ok()) return status;
  Unboxed(sketch_, [&]<class T>(T& sketch) {
    if constexpr (Windowed<T>) {
      status = sketch.Merge(*other.As<T>(), now);
    } else if constexpr (Mergeable<T>) {
      status = sketch.Merge(*other.As<T>());
    }
  });
  return status;
}

void AnySketch::Save(Writer& writer) const {
  writer.Put(spec());
  Unboxed(sketch_, [&](const auto& sketch) { sketch.Save(writer); });
}

absl::StatusOr<AnySketch> AnySketch::Load(Reader& reader) {
  const auto spec = reader.Get<SketchSpec>();
  const absl::StatusOr<SketchSpec> resolved = Resolve(spec);
  if (!reader.Expect(resolved.ok() && *resolved == spec, "a spec is invalid")) {
    return reader.status();
  }
  AnySketch sketch = VisitSpec(
      spec,
      [&]<class S>(const auto& typed) {
        return AnySketch(S::Load(typed, reader));
      },
      [&]<class S>(const auto& typed, const WindowSpec& window) {
        return AnySketch(Window<S>::Load(typed, window, reader));
      });
  SKETCHD_RETURN_IF_ERROR(reader.status());
  return sketch;
}

std::string AnySketch::Export() const {
  return kEnvelope.Seal(bytes(), [&](Writer& writer) { Save(writer); });
}

void AnySketch::Export(const Writer::Sink& sink) const {
  kEnvelope.Stream(sink, [&](Writer& writer) { Save(writer); });
}

absl::StatusOr<AnySketch> AnySketch::Import(std::string_view bytes) {
  absl::StatusOr<AnySketch> sketch;
  const absl::Status status =
      kEnvelope.Open(bytes, [&](Reader& reader) { sketch = Load(reader); });
  if (status.ok()) return sketch;
  return InvalidArgument("the bytes are not an exported sketch: {}",
                         MessageOf(status));
}

}  // namespace sketchd
