#ifndef SKETCHD_PROTO_WIRE_ITEMS_H_
#define SKETCHD_PROTO_WIRE_ITEMS_H_

#include "core/base/status.h"
#include "core/sketch/hash.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// From whichever form the message has, checked against the limits.
absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case);

// Whether the query has hashes of case-folded items.
bool HashedIgnoringCase(const v1::QueryRequest& request);

void WriteHashes(Items items, bool ignore_case, v1::Items& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_ITEMS_H_
