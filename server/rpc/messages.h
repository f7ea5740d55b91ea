// Methods take and give raw bytes, and parse them here. Left to gRPC, a message
// that does not parse is an empty UNIMPLEMENTED or looks like a stream's end.

#ifndef SKETCHD_SERVER_RPC_MESSAGES_H_
#define SKETCHD_SERVER_RPC_MESSAGES_H_

#include <google/protobuf/message.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/byte_buffer.h>

#include "core/base/status.h"

namespace sketchd {

using Serializer = grpc::SerializationTraits<google::protobuf::Message>;

inline absl::Status Parse(grpc::ByteBuffer bytes,
                          google::protobuf::Message& message) {
  if (Serializer::Deserialize(&bytes, &message).ok()) return absl::OkStatus();
  return InvalidArgument(
      "the request is not a valid {}; check that its strings are UTF-8",
      message.GetTypeName());
}

inline grpc::ByteBuffer Serialize(const google::protobuf::Message& message) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  Serializer::Serialize(message, &bytes, &owned);
  return bytes;
}

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)};
}

}  // namespace sketchd

#endif  // SKETCHD_SERVER_RPC_MESSAGES_H_
