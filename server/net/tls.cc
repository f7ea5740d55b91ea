#include "server/net/tls.h"

#include <boost/asio/ssl/context.hpp>

namespace sketchd {

absl::StatusOr<std::shared_ptr<boost::asio::ssl::context>> ContextFor(
    const Tls& tls) {
  namespace ssl = boost::asio::ssl;
  using boost::asio::buffer;
  auto context = std::make_shared<ssl::context>(ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->set_password_callback(
      [](size_t, ssl::context::password_purpose) { return std::string(); });
  boost::system::error_code error;
  if (context->use_certificate_chain(buffer(tls.certificate), error))
    return InvalidArgument("--tls-cert is not a PEM certificate ({})",
                           error.message());
  if (context->use_private_key(buffer(tls.key), ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context->native_handle()) != 1) {
    return InvalidArgument(
        "--tls-key is not that certificate's key, in PEM and with no "
        "passphrase");
  }
  if (!tls.client_ca) return context;
  if (tls.client_ca->empty() ||
      context->add_certificate_authority(buffer(*tls.client_ca), error))
    return InvalidArgument("--tls-client-ca has no PEM certificate");
  context->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  // Or a client that resumes a session is refused.
  SSL_CTX_set_session_id_context(
      context->native_handle(), reinterpret_cast<const uint8_t*>("sketchd"), 7);
  return context;
}

}  // namespace sketchd
