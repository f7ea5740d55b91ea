#ifndef SKETCHD_SERVER_SERVICE_BLOCKING_SERVICE_H_
#define SKETCHD_SERVER_SERVICE_BLOCKING_SERVICE_H_

#include "proto/wire/parser.h"
#include "server/service/service.h"

namespace sketchd {

// One caller's way into the Service, for a thread that may wait.
struct BlockingService {
  template <class Response, class Request>
  absl::StatusOr<Response> Call(const Request& request) const {
    Response response;
    if constexpr (Batched<Request>) {
      const std::string bytes = request.SerializeAsString();
      Batch batch;
      SKETCHD_RETURN_IF_ERROR(ParseBatch(kMethodOf<Request>, bytes, batch));
      Lease share = service.NewLease();
      SKETCHD_RETURN_IF_ERROR(WaitFor(service.Call(caller, batch, share)));
      SKETCHD_ASSIGN_OR_RETURN(const std::string reply,
                               WriteAnswers(kMethodOf<Request>, batch));
      SKETCHD_RETURN_IF_ERROR(wire::Parse(reply, response));
    } else {
      SKETCHD_RETURN_IF_ERROR(WaitFor(service.Call(caller, request, response)));
    }
    return response;
  }

  Service& service;
  Caller caller;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_BLOCKING_SERVICE_H_
