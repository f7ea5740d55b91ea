#include "core/sketch/any_sketch.h"

#include "core/base/checksum.h"

namespace sketchd {
namespace {

constexpr std::string_view kMagic = "sketchdX";
constexpr uint32_t kFormatVersion = 1;

absl::StatusOr<AnySketch> ReadExport(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) {
    return DataLoss("they do not start with {:?}", kMagic);
  }
  const std::string_view checked =
      bytes.substr(0, bytes.size() - sizeof(uint64_t));
  if (checked.size() < kMagic.size() ||
      Encode(Checksum(checked)) != bytes.substr(checked.size())) {
    return DataLoss("the checksum is wrong, so they are cut short or altered");
  }
  Reader reader(checked.substr(kMagic.size()));
  if (const auto version = reader.Get<uint32_t>(); version != kFormatVersion) {
    return DataLoss("their format {} needs a newer sketchd", version);
  }
  SKETCHD_ASSIGN_OR_RETURN(AnySketch sketch, AnySketch::Load(reader));
  SKETCHD_RETURN_IF_ERROR(reader.Finish());
  return sketch;
}

}  // namespace

std::string_view KindName(const AnySpec& spec) {
  return VisitKind(spec, []<class S>(const auto&) { return S::kName; });
}

absl::StatusOr<AnySpec> Resolve(const AnySpec& spec) {
  return VisitKind(spec, []<class S>(const auto& typed) {
    return absl::StatusOr<AnySpec>(S::Resolve(typed));
  });
}

std::string Guarantee(const AnySpec& spec) {
  return VisitKind(
      spec, []<class S>(const auto& typed) { return S::Guarantee(typed); });
}

uint64_t BytesAt(const AnySpec& spec, uint64_t load) {
  return VisitKind(spec, [&]<class S>(const auto& typed) {
    return S::BytesAt(typed, load);
  });
}

absl::Status CheckSameKind(const AnySpec& a, const AnySpec& b) {
  if (a.index() == b.index()) return absl::OkStatus();
  return Differs("kind", KindName(a), KindName(b));
}

absl::Status CheckSameSpec(const AnySpec& a, const AnySpec& b) {
  SKETCHD_RETURN_IF_ERROR(CheckSameKind(a, b));
  return VisitKind(a, [&]<class S>(const auto& typed) {
    return CheckSameFields(typed, std::get<SpecOf<S>>(b));
  });
}

absl::Status CheckSameShape(const AnySpec& a, const AnySpec& b) {
  SKETCHD_RETURN_IF_ERROR(CheckSameKind(a, b));
  return VisitKind(a, [&]<class S>(const auto& typed) {
    return S::CheckSameShape(typed, std::get<SpecOf<S>>(b));
  });
}

absl::StatusOr<AnySketch> AnySketch::Create(const AnySpec& spec) {
  return VisitKind(spec, []<class S>(const auto& typed) {
    return absl::StatusOr<AnySketch>(S::Create(typed));
  });
}

AnySketch AnySketch::Clone() const {
  return std::visit([](const auto& boxed) { return AnySketch(*boxed); },
                    sketch_);
}

AnySpec AnySketch::spec() const {
  return std::visit([](const auto& boxed) { return AnySpec(boxed->spec()); },
                    sketch_);
}

Stats AnySketch::stats() const {
  return std::visit([](const auto& boxed) { return boxed->stats(); }, sketch_);
}

Fill AnySketch::fill() const {
  return std::visit([](const auto& boxed) { return boxed->fill(); }, sketch_);
}

absl::StatusOr<AnyReceipt> AnySketch::Apply(const AnyInput& input) {
  if (input.index() != sketch_.index()) {
    return FailedPrecondition("the input is for another kind of sketch");
  }
  return VisitKind(
      input, [&]<class S>(const auto& typed) -> absl::StatusOr<AnyReceipt> {
        SKETCHD_ASSIGN_OR_RETURN(auto receipt,
                                 std::get<Boxed<S>>(sketch_)->Apply(typed));
        return AnyReceipt(std::in_place_index<kKindIndex<S>>,
                          std::move(receipt));
      });
}

absl::Status AnySketch::Merge(const AnySketch& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameKind(spec(), other.spec()));
  return VisitKind(sketch_, [&]<Mergeable S>(const auto& boxed) {
    return boxed->Merge(other.As<S>());
  });
}

void AnySketch::Save(Writer& writer) const {
  writer.Put(spec());
  std::visit([&](const auto& boxed) { boxed->Save(writer); }, sketch_);
}

absl::StatusOr<AnySketch> AnySketch::Load(Reader& reader) {
  const auto spec = reader.Get<AnySpec>();
  const absl::StatusOr<AnySpec> resolved = Resolve(spec);
  if (!reader.Expect(resolved.ok() && *resolved == spec, "a spec is invalid")) {
    return reader.status();
  }
  AnySketch sketch = VisitKind(spec, [&]<class S>(const auto& typed) {
    return AnySketch(S::Load(typed, reader));
  });
  SKETCHD_RETURN_IF_ERROR(reader.status());
  return sketch;
}

std::string AnySketch::Export() const {
  constexpr size_t kRoomForHeaders = 1024;
  Writer writer;
  writer.Reserve(stats().bytes + kRoomForHeaders);
  writer.PutBytes(kMagic.data(), kMagic.size());
  writer.Put(kFormatVersion);
  Save(writer);
  std::string bytes = std::move(writer).Finish();
  bytes += Encode(Checksum(bytes));
  return bytes;
}

absl::StatusOr<AnySketch> AnySketch::Import(std::string_view bytes) {
  absl::StatusOr<AnySketch> sketch = ReadExport(bytes);
  if (sketch.ok()) return sketch;
  return InvalidArgument("the bytes are not an exported sketch: {}",
                         MessageOf(sketch.status()));
}

}  // namespace sketchd
