// From the names in a request to sketches, and back to what a reply says of
// them.

#ifndef SKETCHD_SERVER_SERVICE_SELECTION_H_
#define SKETCHD_SERVER_SERVICE_SELECTION_H_

#include <string>
#include <string_view>
#include <vector>

#include "server/service/finder.h"
#include "server/store/partition.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd {

// INVALID_ARGUMENT or NOT_FOUND if `name` leads to no sketch, and UNAVAILABLE
// for a moment after the clock has stepped.
absl::StatusOr<ObjectPtr> Lookup(const Partition& partition,
                                 std::string_view name);

// The status of that, for what has been found already.
absl::Status CheckReadable(const Partition& partition, std::string_view name,
                           const ObjectPtr& object);

// As Lookup, and FAILED_PRECONDITION if it is not a blocklist.
absl::StatusOr<ObjectPtr> LookupBlocklist(const Partition& partition,
                                          std::string_view name);

// The sketches named, then those with `prefix` if it is not empty, each once.
struct Selector {
  const google::protobuf::RepeatedPtrField<std::string>& names;
  std::string prefix;
  bool skip_missing = false;
  bool is_use = true;
  std::string_view kind;  // Each must be of it, unless it is empty.
};
absl::StatusOr<std::vector<NamedObject>> Select(Finder& finder,
                                                const Selector& selector);

absl::Status CheckUnionSize(size_t sketches);
// FAILED_PRECONDITION unless they can be asked or merged together.
absl::Status CheckCombinable(std::span<const NamedObject> sketches);

inline absl::Status CheckCombinable(const NamedObject& a,
                                    const NamedObject& b) {
  return CheckCombinable(a.name, a.object->spec(), b.name, b.object->spec());
}

// UNAVAILABLE, for a slow read whose sketch an atomic batch has moved
// meanwhile.
absl::Status WasMoved(std::string_view name);

// FAILED_PRECONDITION, for a request that gives such a sketch a time.
absl::Status HasNoWindow(std::string_view name);

// The sketch as it is, without the guarantee, which takes much longer to work
// out.
v1::SketchInfo Summarize(const NamedObject& named, const AnySketch& sketch,
                         Instant now);
void WriteExpiry(const Expiry& expiry, v1::SketchInfo& info);
// Adds the guarantee and the questions.
void Explain(const SketchSpec& spec, v1::SketchInfo& info);
// The sketch as a command left it, with the guarantee.
v1::SketchInfo Describe(std::string_view name, const Result& result);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_SELECTION_H_
