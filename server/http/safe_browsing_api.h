// The paths of Safe Browsing v5 (docs/safe-browsing.md).

#ifndef SKETCHD_SERVER_HTTP_SAFE_BROWSING_API_H_
#define SKETCHD_SERVER_HTTP_SAFE_BROWSING_API_H_

#include <string>
#include <vector>

#include "server/http/message.h"
#include "server/service/blocking_service.h"

namespace sketchd::http {

inline bool IsForSafeBrowsing(const Request& request) {
  return request.path.starts_with("/v5/");
}
// A search takes microseconds, and waits for nothing.
inline bool IsHashSearch(const Request& request) {
  return request.path == "/v5/hashes:search";
}

// The request's Authorization header. Browsers cannot set one, so in its
// absence the parameter `key` is the token.
std::string AuthorizationOrKey(const Request& request);

// What the parameters of either call say. Errors never quote them, since one is
// a token.
struct HashQuery {
  static absl::StatusOr<HashQuery> Parse(const Pairs& parameters);

  std::vector<std::string> names;
  std::vector<std::string> versions;
  std::vector<safe_browsing::Prefix> prefixes;
};

absl::StatusOr<Response> AnswerSafeBrowsing(const BlockingService& service,
                                            const Request& request);

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_SAFE_BROWSING_API_H_
