#ifndef SKETCHD_SERVER_REDIS_REDIS_SERVER_H_
#define SKETCHD_SERVER_REDIS_REDIS_SERVER_H_

#include <memory>
#include <optional>

#include "server/net/tls.h"
#include "server/service/service.h"
#include "server/service/traffic.h"

namespace sketchd::redis {

// Serves a Service in Redis's protocol (docs/redis.md).
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      Service& service, Traffic& traffic, const std::optional<Tls>& tls);

  // Closes the connections, and waits for the commands under way.
  virtual ~Server() = default;

  // Takes over a connected socket. Call it from one thread.
  virtual void Adopt(int descriptor) = 0;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_REDIS_SERVER_H_
