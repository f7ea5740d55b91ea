// The calls that change nothing, as JSON (docs/dashboards.md).

#ifndef SKETCHD_SERVER_HTTP_JSON_API_H_
#define SKETCHD_SERVER_HTTP_JSON_API_H_

#include <string>

#include "server/http/message.h"
#include "server/service/blocking_service.h"

namespace sketchd::http {

// The request's fields are in its body, as JSON, or in its parameters.
absl::StatusOr<std::string> AnswerInJson(const BlockingService& service,
                                         const Request& request);

Response ErrorResponse(const absl::Status& error);

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_JSON_API_H_
