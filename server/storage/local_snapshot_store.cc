#include "server/storage/local_snapshot_store.h"

namespace sketchd {
namespace {

constexpr size_t kFrameBytes = size_t{1} << 20;

}  // namespace

absl::Status LocalSnapshotStore::Save(
    Position position, const std::function<void(Writer&)>& write) {
  if (absl::Status status = Write(position, write); !status.ok()) {
    files_.RemoveDraft(position).IgnoreError();  // Start-up tries again.
    return status;
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto snapshots, files_.Recover());
  for (const Position older : snapshots) {
    if (older < position) SKETCHD_RETURN_IF_ERROR(files_.Remove(older));
  }
  return absl::OkStatus();
}

absl::Status LocalSnapshotStore::Write(
    Position position, const std::function<void(Writer&)>& write) {
  SKETCHD_ASSIGN_OR_RETURN(FrameFile file, files_.Draft(position));
  absl::Status status;
  Writer writer(kFrameBytes, [&](std::string_view frame) {
    if (status.ok()) status = file.Append(frame);
  });
  write(writer);
  SKETCHD_RETURN_IF_ERROR(status);
  SKETCHD_RETURN_IF_ERROR(file.Append(std::move(writer).Finish()));
  return files_.Publish(position, file);
}

absl::Status LocalSnapshotStore::Load(
    const std::function<void(Reader&)>& read) {
  SKETCHD_ASSIGN_OR_RETURN(const auto snapshots, files_.Recover());
  if (snapshots.empty()) return absl::OkStatus();
  SKETCHD_ASSIGN_OR_RETURN(FrameFile file, files_.Open(snapshots.back()));

  absl::Status damage;
  Reader reader(file.size(), [&]() -> absl::StatusOr<std::string_view> {
    const auto frame = file.Next();
    if (!frame.ok()) return damage = frame.status();
    return frame->value_or("");
  });
  read(reader);
  const absl::Status status = reader.Finish();
  SKETCHD_RETURN_IF_ERROR(damage);
  return Annotate(status, fmt::format("{} is damaged before offset {}",
                                      file.path().string(), file.offset()));
}

}  // namespace sketchd
