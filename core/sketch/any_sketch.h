// A sketch whose kind is known only at run time, and the portable bytes that
// exports, imports and merges carry.

#ifndef SKETCHD_CORE_SKETCH_ANY_SKETCH_H_
#define SKETCHD_CORE_SKETCH_ANY_SKETCH_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "core/sketch/kinds.h"

namespace sketchd {

// The functions of `Stored` that need only a spec.
std::string_view KindName(const AnySpec& spec);
absl::StatusOr<AnySpec> Resolve(const AnySpec& spec);
std::string Guarantee(const AnySpec& spec);
uint64_t BytesAt(const AnySpec& spec, uint64_t load);

// FAILED_PRECONDITION naming the kind or the first field that differs.
absl::Status CheckSameKind(const AnySpec& a, const AnySpec& b);
absl::Status CheckSameSpec(const AnySpec& a, const AnySpec& b);
absl::Status CheckSameShape(const AnySpec& a, const AnySpec& b);

class AnySketch {
 public:
  template <Stored S>
  explicit AnySketch(S sketch)
      : sketch_(std::make_unique<S>(std::move(sketch))) {}

  static absl::StatusOr<AnySketch> Create(const AnySpec& spec);
  AnySketch Clone() const;

  // The sketch must be of kind S.
  template <Stored S>
  const S& As() const {
    return *std::get<Boxed<S>>(sketch_);
  }

  AnySpec spec() const;
  Stats stats() const;
  Fill fill() const;

  absl::StatusOr<AnyReceipt> Apply(const AnyInput& input);
  absl::Status Merge(const AnySketch& other);

  // The spec and state, for formats that have their own version and checksums.
  void Save(Writer& writer) const;
  static absl::StatusOr<AnySketch> Load(Reader& reader);

  // The same with a version and a checksum. Import refuses bytes that are cut
  // short, altered or from a later format with INVALID_ARGUMENT.
  std::string Export() const;
  static absl::StatusOr<AnySketch> Import(std::string_view bytes);

 private:
  // Boxed so that a small kind does not pay for the largest.
  template <class S>
  using Boxed = std::unique_ptr<S>;

  PerKind<Boxed> sketch_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_ANY_SKETCH_H_
