#ifndef SKETCHD_SERVER_HTTP_MESSAGE_H_
#define SKETCHD_SERVER_HTTP_MESSAGE_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace sketchd::http {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string path;  // Decoded, as are the parameters.
  Pairs parameters;
  std::string
      host;  // From the header, in lower case and without the port or brackets.
  std::string authorization;
  std::string accept;
  std::string body;
  bool host_is_our_address =
      false;  // Loopback, or the one that the request came to.
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  Pairs headers;
  // These follow the body. Many responses may share them, so a large one takes
  // no memory of its own, and its client may be slow.
  std::vector<std::shared_ptr<const std::string>> shared;
};

// Must not block. It calls `reply` once, on any thread.
using Handler =
    std::function<void(Request, std::function<void(Response)> reply)>;

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_MESSAGE_H_
