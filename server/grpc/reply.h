#ifndef SKETCHD_SERVER_GRPC_REPLY_H_
#define SKETCHD_SERVER_GRPC_REPLY_H_

#include <grpcpp/support/byte_buffer.h>

#include "server/service/traffic.h"

namespace sketchd {

// Admits a reply to the traffic for as long as gRPC holds the result.
absl::StatusOr<grpc::ByteBuffer> Carry(Traffic& traffic,
                                       const grpc::Slice& reply);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_GRPC_REPLY_H_
