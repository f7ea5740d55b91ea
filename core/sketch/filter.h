// What the Bloom and cuckoo filters share: a spec, an answer, and growth in
// stages up to a limit.

#ifndef SKETCHD_CORE_SKETCH_FILTER_H_
#define SKETCHD_CORE_SKETCH_FILTER_H_

#include <array>
#include <cstdint>
#include <string>

#include "core/sketch/concepts.h"

namespace sketchd {

template <class Kind>
struct FilterSpec {
  uint64_t capacity = 1'000'000;  // Distinct items before it has to grow.
  double error = 1e-4;            // The highest rate of false positives.
  bool fixed = false;             // Refuse items past capacity; never grow.
  // Where growth stops. 0 means 1 GiB, or 8 times the first size if larger.
  uint64_t max_bytes = 0;
  bool ignore_case = false;

  static constexpr std::array kFieldNames = {"capacity", "error", "fixed",
                                             "max_bytes", "ignore_case"};
  bool operator==(const FilterSpec&) const = default;
};

template <class S>
concept Filter = Mergeable<S> && std::same_as<typename S::Spec, FilterSpec<S>>;

struct Membership {
  Flags present;
  double error = 0;  // The chance that an item never added reads as present.
};

namespace filter {

absl::Status CheckPromise(uint64_t capacity, double error);

// What `max_bytes` comes to for a filter that needs `least_bytes`.
absl::StatusOr<uint64_t> ResolveMaxBytes(uint64_t max_bytes, bool fixed,
                                         uint64_t least_bytes);

// `most` items fit in `most_bytes`.
std::string Guarantee(uint64_t capacity, double error, uint64_t most,
                      uint64_t most_bytes);

template <class Kind>
absl::Status CheckSameShape(FilterSpec<Kind> a, const FilterSpec<Kind>& b) {
  // These two only say where growth stops; Merge checks the stages that exist.
  a.fixed = b.fixed;
  a.max_bytes = b.max_bytes;
  return CheckSameFields(a, b);
}

// RESOURCE_EXHAUSTED if more than `room` distinct hashes are not `present`.
absl::Status CheckRoom(const Hashes& hashes, const Flags& present,
                       uint64_t room, bool fixed);

// The two ways in which filters of one shape can fail to merge.
absl::Status GrewApart(const absl::Status& difference);
absl::Status TooFullToMerge(uint64_t capacity, double error, uint64_t needed);

}  // namespace filter
}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_FILTER_H_
