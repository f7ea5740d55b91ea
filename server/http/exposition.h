#ifndef SKETCHD_SERVER_HTTP_EXPOSITION_H_
#define SKETCHD_SERVER_HTTP_EXPOSITION_H_

#include <string_view>
#include <vector>

#include "server/http/families.h"
#include "server/http/message.h"

namespace sketchd::http {

// In Prometheus's protobuf format if the Accept header names it, since only
// that has native histograms. Otherwise as text.
Response Expose(std::vector<Family> families, std::string_view accept);

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_EXPOSITION_H_
