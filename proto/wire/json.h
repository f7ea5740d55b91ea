#ifndef SKETCHD_PROTO_WIRE_JSON_H_
#define SKETCHD_PROTO_WIRE_JSON_H_

#include <google/protobuf/message.h>

#include <string>

#include "core/base/status.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// Fills in the printable forms of top items and of documents' ids.
void AddTexts(v1::QueryResponse& response);

// INVALID_ARGUMENT unless it is protobuf's JSON for that message.
absl::Status FromJson(const std::string& json,
                      google::protobuf::Message& message);

// Protobuf's JSON on one line, with every field under its own name, and the
// `text` of items.
std::string ToJson(const google::protobuf::Message& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_JSON_H_
