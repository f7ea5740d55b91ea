#ifndef SKETCHD_PROTO_WIRE_LSH_INDEX_H_
#define SKETCHD_PROTO_WIRE_LSH_INDEX_H_

#include "core/sketch/lsh_index.h"
#include "sketchd/v1/kinds.pb.h"

namespace sketchd::wire {

// Sets the message's content to the signature that `spec` gives `content`.
absl::Status WriteSigned(const LshSpec& spec, const Content& content,
                         v1::Document& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_LSH_INDEX_H_
