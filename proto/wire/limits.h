// The API's limits, which client and server must agree on.

#ifndef SKETCHD_PROTO_WIRE_LIMITS_H_
#define SKETCHD_PROTO_WIRE_LIMITS_H_

#include <cstddef>
#include <string_view>

namespace sketchd::wire {

inline constexpr std::string_view kDefaultAddress = "127.0.0.1:7464";

inline constexpr int kMaxMessageBytes = 16 << 20;
inline constexpr size_t kMaxNameBytes = 512;
inline constexpr size_t kMaxClientIdBytes = 64;
inline constexpr size_t kMaxItemBytes = size_t{1} << 20;
inline constexpr size_t kMaxItems = 1'000'000;
inline constexpr size_t kMaxDocuments = 10'000;
inline constexpr size_t kMaxSketchesInUnion = 10'000;
inline constexpr size_t kMaxOperations = 10'000;
inline constexpr size_t kMaxPageSize = 1'000;

// Of exports and imports: well under the 4 MiB that gRPC receives by default.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// How far a BatchStream is read ahead of its answers.
inline constexpr size_t kMaxBatchesAhead = 1'024;
inline constexpr size_t kMaxBytesAhead = size_t{32} << 20;

// How often a client may ping to find a dead connection.
inline constexpr int kKeepaliveMillis = 10'000;

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_LIMITS_H_
