#ifndef SKETCHD_SERVER_HTTP_BLOCKING_API_H_
#define SKETCHD_SERVER_HTTP_BLOCKING_API_H_

#include <future>

#include "server/api/api.h"

namespace sketchd::http {

// One caller's way into the Api, for a thread that may wait.
struct BlockingApi {
  template <class Response>
  absl::StatusOr<Response> Call(const auto& request) const {
    Response response;
    std::promise<absl::Status> promise;
    std::future<absl::Status> status = promise.get_future();
    api.Call(caller, request, response,
             [promise = std::move(promise)](absl::Status result) mutable {
               promise.set_value(std::move(result));
             });
    SKETCHD_RETURN_IF_ERROR(status.get());
    return response;
  }

  Api& api;
  Caller caller;
};

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_BLOCKING_API_H_
