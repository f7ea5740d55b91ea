#ifndef SKETCHD_SERVER_HTTP_METRICS_H_
#define SKETCHD_SERVER_HTTP_METRICS_H_

#include <string>
#include <vector>

#include "server/http/message.h"
#include "server/service/blocking_service.h"

namespace sketchd::http {

// Which sketches export their answers.
struct MetricsOptions {
  std::vector<std::string> prefixes;
  uint64_t max_series = 10'000;
  uint64_t top_items = 0;  // Of each top-K, as labels.
};

// `accept` is the request's header.
absl::StatusOr<Response> Scrape(const BlockingService& service,
                                const MetricsOptions& options,
                                std::string_view accept);

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_METRICS_H_
