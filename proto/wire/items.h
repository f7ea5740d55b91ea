#ifndef SKETCHD_PROTO_WIRE_ITEMS_H_
#define SKETCHD_PROTO_WIRE_ITEMS_H_

#include <span>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/sketch/hash.h"
#include "proto/wire/limits.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// The fields of an add that hold what is added.
enum AddField { kItems = 1, kValues = 2, kDocuments = 4, kWeights = 8 };

// INVALID_ARGUMENT if the request has any but `fields`.
absl::Status CheckTakes(std::string_view kind, int fields,
                        const v1::AddRequest& request);

inline std::span<const uint64_t> WeightsOf(const v1::AddRequest& request) {
  return {request.weights().data(),
          static_cast<size_t>(request.weights_size())};
}

size_t CountOf(const v1::Items& message);
size_t CountOf(const v1::AddRequest& request);
inline size_t CountOf(const v1::RemoveRequest& request) {
  return CountOf(request.items());
}
inline size_t CountOf(const v1::QueryRequest& request) {
  return CountOf(request.contains()) + CountOf(request.count()) +
         CountOf(request.check());
}

// INVALID_ARGUMENT if a request has too many items or values.
absl::Status CheckCount(size_t count);

// Both take whichever form the message has, and check it against the limits.
// The views point into the message.
absl::StatusOr<std::vector<std::string_view>> ReadItems(
    const v1::Items& message, size_t max_item_bytes = kMaxItemBytes);
absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case);

// Whether the query has hashes of case-folded items.
bool HashedIgnoringCase(const v1::QueryRequest& request);

void WritePacked(Items items, v1::Items& message);
void WriteHashes(Items items, bool ignore_case, v1::Items& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_ITEMS_H_
