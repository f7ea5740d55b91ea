// What the server says of itself.

#include "core/base/text.h"
#include "proto/wire/time.h"
#include "server/api/api.h"

namespace sketchd {

void Api::Call(const v1::GetStatusRequest& /*request*/,
               v1::GetStatusResponse& response, Done done) {
  *response.mutable_now() = wire::WriteInstant(partition_.Now());
  *response.mutable_started_at() = wire::WriteInstant(started_);
  response.set_memory_bytes(allowances_.budget().used());
  response.set_max_memory_bytes(allowances_.budget().limit());
  stats_.Write(response);

  response.set_sketches(partition_.size());
  ForEachKind([&]<class S>() {
    (*response.mutable_kinds())[std::string(S::kName)] =
        partition_.CountOfKind(kKindIndex<S>);
  });

  const Partition::Progress progress = partition_.progress();
  response.set_log_position(progress.applied);
  response.set_snapshot_position(progress.snapshot);
  response.set_log_bytes(progress.log_bytes);
  response.set_write_failure(Printable(MessageOf(progress.log_failure)));
  response.set_snapshot_failure(
      Printable(MessageOf(progress.snapshot_failure)));
  if (progress.saved_at)
    *response.mutable_saved_at() = wire::WriteInstant(*progress.saved_at);
  WriteTimings(partition_.sync_times(), *response.mutable_log_syncs());
  done(absl::OkStatus());
}

}  // namespace sketchd
