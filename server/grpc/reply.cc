#include "server/grpc/reply.h"

#include <utility>

namespace sketchd {

absl::StatusOr<grpc::ByteBuffer> Carry(Traffic& traffic,
                                       const grpc::Slice& reply) {
  if (reply.size() <= Traffic::kSmallBytes / 8)
    return grpc::ByteBuffer(&reply, 1);
  struct Held {
    std::shared_ptr<Traffic> traffic;
    Lease share;
    grpc::Slice reply;
  };
  SKETCHD_ASSIGN_OR_RETURN(Lease share, traffic.AdmitReply(reply.size()));
  const grpc::Slice counted(
      const_cast<uint8_t*>(reply.begin()), reply.size(),
      [](void* held) { delete static_cast<Held*>(held); },
      new Held{traffic.shared_from_this(), std::move(share), reply});
  return grpc::ByteBuffer(&counted, 1);
}

}  // namespace sketchd
