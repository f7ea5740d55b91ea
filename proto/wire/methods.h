// Where a request goes.

#ifndef SKETCHD_PROTO_WIRE_METHODS_H_
#define SKETCHD_PROTO_WIRE_METHODS_H_

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "sketchd/v1/admin_service.pb.h"

namespace sketchd::wire {

// The path of the unary method that takes `request`, or "" if there is none.
const std::string& MethodFor(const google::protobuf::Message& request);

// The name whose partition should get the request, or "" if it has none.
const std::string& HomeName(const google::protobuf::Message& request);

// The addresses of those that serve it.
std::vector<std::string> HoldersOf(const v1::Topology& topology,
                                   uint32_t partition);

// A server sets this header on a call that it passes on, which is then not
// passed on again.
inline constexpr char kForwardedHeader[] = "sketchd-forwarded";

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_METHODS_H_
