#include "server/api/submission.h"

#include <utility>

#include "proto/wire/limits.h"
#include "proto/wire/names.h"

namespace sketchd {
namespace {

absl::StatusOr<std::optional<RequestId>> ReadRequestId(
    const v1::RequestId* id) {
  if (id == nullptr) return std::nullopt;
  if (id->client().empty() || id->client().size() > wire::kMaxClientIdBytes) {
    return InvalidArgument("request_id.client must have 1 to {} bytes",
                           wire::kMaxClientIdBytes);
  }
  if (id->sequence() <= id->confirmed()) {
    return InvalidArgument(
        "request_id.sequence must be at least 1, and above `confirmed`");
  }
  return RequestId{id->client(), id->sequence(), id->confirmed()};
}

}  // namespace

void Submit(Partition& partition, Submission submission, Done done) {
  auto id = ReadRequestId(submission.request_id);
  if (!id.ok()) return done(id.status());
  if (absl::Status valid = wire::CheckName(submission.name); !valid.ok()) {
    return done(std::move(valid));
  }

  if (const absl::Status refusal = submission.action.status(); !refusal.ok()) {
    // A first try may have been applied before the sketch went away or memory
    // ran out. It cannot have been if the request itself is bad.
    if (!*id || absl::IsInvalidArgument(refusal)) return done(refusal);
    submission.action = action::Refuse{refusal};
  }

  partition.Submit(*std::move(id), submission.name,
                   *std::move(submission.action),
                   [allowance = std::optional(std::move(submission.allowance)),
                    respond = std::move(submission.respond),
                    done = std::move(done)](const Outcome& outcome) mutable {
                     allowance.reset();
                     if (outcome.result && respond) respond(*outcome.result);
                     done(outcome.status);
                   });
}

}  // namespace sketchd
