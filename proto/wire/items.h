#ifndef SKETCHD_PROTO_WIRE_ITEMS_H_
#define SKETCHD_PROTO_WIRE_ITEMS_H_

#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/sketch/hash.h"
#include "sketchd/v1/kinds.pb.h"

namespace sketchd::wire {

// Views into `message`, in whichever form it has them, checked against the
// limits.
absl::StatusOr<std::vector<std::string_view>> ReadItems(
    const v1::Items& message);

absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case);

absl::Status ItemTooLong(std::string_view item);

// In the packed form.
void WriteItems(Items items, v1::Items& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_ITEMS_H_
