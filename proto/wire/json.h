#ifndef SKETCHD_PROTO_WIRE_JSON_H_
#define SKETCHD_PROTO_WIRE_JSON_H_

#include <google/protobuf/message.h>

#include <string>

namespace sketchd::wire {

// Protobuf's JSON on one line, with every field under its own name, and the
// `text` of items.
std::string ToJson(const google::protobuf::Message& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_JSON_H_
