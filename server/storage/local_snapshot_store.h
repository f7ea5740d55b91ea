#ifndef SKETCHD_SERVER_STORAGE_LOCAL_SNAPSHOT_STORE_H_
#define SKETCHD_SERVER_STORAGE_LOCAL_SNAPSHOT_STORE_H_

#include <vector>

#include "server/storage/frame_file.h"
#include "server/storage/snapshot_store.h"

namespace sketchd {

// A file for each part, and one for the root, named for the log position that
// it covers.
class LocalSnapshotStore final : public SnapshotStore {
 public:
  LocalSnapshotStore(FileSystem& file_system, const Path& directory)
      : roots_(file_system, directory, "snapshot"),
        parts_(file_system, directory, "sketches") {}

  absl::Status LoadRoot(const Read& read) override;
  absl::Status LoadPart(PartNumber part, const Read& read) override;
  absl::StatusOr<std::vector<PartNumber>> ListParts() override {
    return parts_.List();
  }
  absl::StatusOr<PartNumber> AddPart(const Write& write) override;
  absl::Status Commit(Position position, const std::vector<PartNumber>& parts,
                      const Write& write) override;
  absl::Status KeepOnly(const std::vector<PartNumber>& parts) override;

 private:
  // Frees the space that a snapshot took before it failed.
  absl::Status Abandon(absl::Status cause);

  FrameFiles roots_;
  FrameFiles parts_;
  Position root_ = 0;
  PartNumber last_part_ = 0;
  std::vector<PartNumber> uncommitted_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORAGE_LOCAL_SNAPSHOT_STORE_H_
