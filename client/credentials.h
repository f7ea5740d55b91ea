#ifndef SKETCHD_CLIENT_CREDENTIALS_H_
#define SKETCHD_CLIENT_CREDENTIALS_H_

#include <string>

namespace sketchd::client {

// The default is no TLS and no token. Certificates and keys are PEM text.
struct Credentials {
  bool tls = false;  // Also on if `ca` or `certificate` is set.
  std::string
      ca;  // Who signed the server's certificate. Empty is the system's.
  std::string certificate;  // For a server that asks for one.
  std::string key;
  std::string token;
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_CREDENTIALS_H_
