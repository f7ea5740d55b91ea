#ifndef SKETCHD_SERVER_GRPC_RPC_SERVER_H_
#define SKETCHD_SERVER_GRPC_RPC_SERVER_H_

#include <memory>
#include <optional>
#include <string>

#include "server/net/tls.h"
#include "server/service/service.h"
#include "server/service/traffic.h"

namespace sketchd {

struct RpcOptions {
  std::optional<Tls> tls;
  std::shared_ptr<Traffic> traffic;
};

// Serves a Service over gRPC, with health checks and reflection.
class RpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      Service& service, const RpcOptions& options);

  // Gives calls a moment to finish, then cancels the rest.
  virtual ~RpcServer() = default;

  // Takes over a connected socket that does not block.
  virtual void Adopt(int descriptor) = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_GRPC_RPC_SERVER_H_
