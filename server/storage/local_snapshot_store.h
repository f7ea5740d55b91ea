#ifndef SKETCHD_SERVER_STORAGE_LOCAL_SNAPSHOT_STORE_H_
#define SKETCHD_SERVER_STORAGE_LOCAL_SNAPSHOT_STORE_H_

#include <vector>

#include "server/storage/frame_file.h"
#include "server/storage/snapshot_store.h"

namespace sketchd {

// Each snapshot is one file, named for the log position that it covers.
class LocalSnapshotStore final : public SnapshotStore {
 public:
  LocalSnapshotStore(FileSystem& file_system, const Path& directory)
      : files_(file_system, directory, "snapshot") {}

  absl::Status Save(Position position,
                    const std::function<void(Writer&)>& write) override;
  absl::Status Load(const std::function<void(Reader&)>& read) override;

 private:
  absl::Status Write(Position position,
                     const std::function<void(Writer&)>& write);

  FrameFiles files_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORAGE_LOCAL_SNAPSHOT_STORE_H_
