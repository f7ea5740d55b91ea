#ifndef SKETCHD_SERVER_RPC_RPC_SERVER_H_
#define SKETCHD_SERVER_RPC_RPC_SERVER_H_

#include <memory>
#include <optional>
#include <string>

#include "server/api/api.h"

namespace sketchd {

// In PEM.
struct Tls {
  std::string certificate;
  std::string key;
  std::optional<std::string>
      client_ca;  // If set, clients need a certificate from it.
};

// Serves an Api over gRPC, with health checks and reflection.
class RpcServer {
 public:
  // `address` is HOST:PORT. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      Api& api, const std::string& address, const std::optional<Tls>& tls);

  // Gives calls a moment to finish, then cancels the rest.
  virtual ~RpcServer() = default;

  virtual int port() const = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_RPC_RPC_SERVER_H_
