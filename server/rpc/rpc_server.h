#ifndef SKETCHD_SERVER_RPC_RPC_SERVER_H_
#define SKETCHD_SERVER_RPC_RPC_SERVER_H_

#include <memory>
#include <string>

#include "server/api/api.h"

namespace sketchd {

// Serves an Api over gRPC, with health checks and reflection.
class RpcServer {
 public:
  // `address` is HOST:PORT. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      Api& api, const std::string& address);

  // Gives calls a moment to finish, then cancels the rest.
  virtual ~RpcServer() = default;

  virtual int port() const = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_RPC_RPC_SERVER_H_
