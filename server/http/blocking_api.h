#ifndef SKETCHD_SERVER_HTTP_BLOCKING_API_H_
#define SKETCHD_SERVER_HTTP_BLOCKING_API_H_

#include "server/api/api.h"

namespace sketchd::http {

// One caller's way into the Api, for a thread that may wait.
struct BlockingApi {
  template <class Response>
  absl::StatusOr<Response> Call(const auto& request) const {
    Response response;
    SKETCHD_RETURN_IF_ERROR(WaitFor([&](Done done) {
      api.Call(caller, request, response, std::move(done));
    }));
    return response;
  }

  Api& api;
  Caller caller;
};

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_BLOCKING_API_H_
