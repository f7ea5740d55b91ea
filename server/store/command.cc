#include "server/store/command.h"

#include "core/base/checksum.h"
#include "core/sketch/any_sketch.h"

namespace sketchd {

uint64_t Fingerprint(const Command& command) {
  if (std::holds_alternative<action::Refuse>(command.action)) return 0;
  // A merge's bytes stay out: its sources may change between two tries.
  const auto* add = std::get_if<action::Add>(&command.action);
  const uint64_t input = add != nullptr ? Checksum(Encode(add->input)) : 0;
  return Checksum(command.name, input + command.action.index()) | 1;
}

absl::Status NoSuchSketch(std::string_view name) {
  return NotFound("there is no sketch named {:?}", name);
}

absl::Status SpecConflict(std::string_view name, const AnySpec& existing,
                          const AnySpec& wanted) {
  return AlreadyExists(
      "{:?} exists and its {}; use the same spec or another name", name,
      MessageOf(CheckSameSpec(existing, wanted)));
}

}  // namespace sketchd
