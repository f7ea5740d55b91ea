#ifndef SKETCHD_PROTO_WIRE_DISTINCT_H_
#define SKETCHD_PROTO_WIRE_DISTINCT_H_

#include "core/sketch/common.h"
#include "sketchd/v1/kinds.pb.h"

namespace sketchd::wire {

inline void WriteDistinct(const DistinctCount& count,
                          v1::DistinctAnswer& message) {
  message.set_estimate(count.estimate);
  message.set_lower(count.lower);
  message.set_upper(count.upper);
  message.set_error(count.error);
}

inline DistinctCount ReadDistinct(const v1::DistinctAnswer& message) {
  return {message.estimate(), message.lower(), message.upper(),
          message.error()};
}

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_DISTINCT_H_
