// The part that all writes share: the request id, the trip
// through the log and the reply.

#ifndef SKETCHD_SERVER_API_SUBMISSION_H_
#define SKETCHD_SERVER_API_SUBMISSION_H_

#include <string>

#include "server/api/api.h"

namespace sketchd {

struct Submission {
  const std::string& name;
  const v1::RequestId* request_id;  // May be null.
  absl::StatusOr<Action> action;    // Or why the request was not admitted.
  Allowance allowance;
  // Fills the response, for a write that leaves a sketch.
  absl::AnyInvocable<void(const Result&)> respond;
};

const v1::RequestId* RequestIdOf(const auto& request) {
  return request.has_request_id() ? &request.request_id() : nullptr;
}

void Submit(Partition& partition, Submission submission, Done done);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_API_SUBMISSION_H_
