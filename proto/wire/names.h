#ifndef SKETCHD_PROTO_WIRE_NAMES_H_
#define SKETCHD_PROTO_WIRE_NAMES_H_

#include <string_view>

#include "core/base/status.h"

namespace sketchd::wire {

// INVALID_ARGUMENT unless `name` is 1 to kMaxNameBytes of printable UTF-8.
absl::Status CheckName(std::string_view name);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_NAMES_H_
