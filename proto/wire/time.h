#ifndef SKETCHD_PROTO_WIRE_TIME_H_
#define SKETCHD_PROTO_WIRE_TIME_H_

#include "core/sketch/window_spec.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// Both round down to a millisecond. INVALID_ARGUMENT, naming `field`, for a
// duration that is not from 1 ms to a century, or a time not from 1970 to 9998.
absl::StatusOr<Duration> ReadDuration(
    std::string_view field, const google::protobuf::Duration& message);
absl::StatusOr<Instant> ReadInstant(std::string_view field,
                                    const google::protobuf::Timestamp& message);
// For a time that the server wrote.
Instant ToInstant(const google::protobuf::Timestamp& message);

google::protobuf::Duration WriteDuration(Duration duration);
google::protobuf::Timestamp WriteInstant(Instant instant);

absl::StatusOr<Span> ReadSpan(const v1::Span& message);
v1::Span WriteSpan(const Span& span);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_TIME_H_
