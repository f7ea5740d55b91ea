#ifndef SKETCHD_SERVER_HTTP_METRICS_H_
#define SKETCHD_SERVER_HTTP_METRICS_H_

#include <string>
#include <vector>

#include "server/service/blocking_service.h"

namespace sketchd::http {

// Which sketches export their answers.
struct MetricsOptions {
  std::vector<std::string> prefixes;
  uint64_t max_series = 10'000;
  uint64_t top_items = 0;  // Of each top-K, as labels.
};

// In Prometheus's text format.
absl::StatusOr<std::string> Scrape(const BlockingService& service,
                                   const MetricsOptions& options);

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_METRICS_H_
