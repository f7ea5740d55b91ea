#ifndef SKETCHD_SERVER_HTTP_SITE_H_
#define SKETCHD_SERVER_HTTP_SITE_H_

#include <shared_mutex>
#include <string>
#include <vector>

#include "server/http/message.h"
#include "server/http/metrics.h"
#include "server/service/service.h"

namespace sketchd::http {

struct SiteOptions {
  // Without tokens, a request must name this machine or one of these. Otherwise
  // a web page could read the sketches by pointing its own name here.
  bool checks_host = true;
  std::vector<std::string> hosts;
  MetricsOptions metrics;
};

// What is at each path. Thread-safe.
class Site {
 public:
  explicit Site(SiteOptions options);

  // A Handler.
  void Handle(Request request, std::function<void(Response)> reply);

  // The site is ready while it has one. Taking it away waits for the requests
  // that use it.
  void set_service(Service* service);

 private:
  bool IsReady() const;
  Response Route(const Request& request) const;
  absl::StatusOr<Response> Answer(const Request& request) const;

  SiteOptions options_;
  mutable std::shared_mutex api_mutex_;
  Service* service_ = nullptr;
  std::atomic<bool> is_ready_ = false;
  WorkerPool workers_;
};

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_SITE_H_
