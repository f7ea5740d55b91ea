#ifndef SKETCHD_SERVER_HTTP_HTTP_SERVER_H_
#define SKETCHD_SERVER_HTTP_HTTP_SERVER_H_

#include <memory>
#include <optional>
#include <string>

#include "core/base/status.h"
#include "server/http/message.h"
#include "server/net/tls.h"

namespace sketchd::http {

// HTTP/1.1 on a thread of its own, with limits on size, time and connections.
class Server {
 public:
  // `process_connections` is the limit that all of the process's listeners
  // share.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const std::string& host, int port, const std::optional<Tls>& tls,
      size_t process_connections, Handler handler);

  // Waits for the replies that the handler owes.
  virtual ~Server() = default;

  virtual int port() const = 0;
};

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_HTTP_SERVER_H_
