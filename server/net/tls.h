#ifndef SKETCHD_SERVER_NET_TLS_H_
#define SKETCHD_SERVER_NET_TLS_H_

#include <memory>
#include <optional>
#include <string>

#include "core/base/status.h"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}  // namespace boost::asio::ssl

namespace sketchd {

// In PEM.
struct Tls {
  std::string certificate;
  std::string key;
  // If set, clients need a certificate from it.
  std::optional<std::string> client_ca;
};

// INVALID_ARGUMENT, naming the part, unless OpenSSL can serve with these. gRPC
// would start regardless, and fail every connection.
absl::StatusOr<std::shared_ptr<boost::asio::ssl::context>> ContextFor(
    const Tls& tls);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_NET_TLS_H_
