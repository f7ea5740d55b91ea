#ifndef SKETCHD_PROTO_WIRE_JSON_H_
#define SKETCHD_PROTO_WIRE_JSON_H_

#include <google/protobuf/message.h>

#include <string>

#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// Fills in the printable forms of top items and of documents' ids.
void AddTexts(v1::QueryResponse& response);

// Protobuf's JSON on one line, with every field under its own name, and the
// `text` of items.
std::string ToJson(const google::protobuf::Message& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_JSON_H_
