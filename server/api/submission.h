// The part that all writes share: memory set aside, the request id, the trip
// through the log and the reply.

#ifndef SKETCHD_SERVER_API_SUBMISSION_H_
#define SKETCHD_SERVER_API_SUBMISSION_H_

#include <optional>
#include <string>

#include "server/api/api.h"

namespace sketchd {

// How many copies of a merged or imported sketch can exist at once, as it is
// encoded, logged and decoded.
inline constexpr uint64_t kCopiesInTransit = 3;

// The most memory that one write can need, held until it has been applied.
class Allowance {
 public:
  explicit Allowance(MemoryBudget& budget) : memory_(budget) {}
  Allowance(Allowance&&) = default;
  ~Allowance();

  absl::Status Reserve(uint64_t bytes) { return memory_.Grow(bytes); }

  // For adding `load` to `object` or, if that is null, to a new sketch of
  // `spec`. Call it once.
  absl::Status ReserveGrowth(ObjectPtr object, const AnySpec& spec,
                             uint64_t load);

 private:
  Reservation memory_;
  ObjectPtr object_;
  uint64_t load_ = 0;
};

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
