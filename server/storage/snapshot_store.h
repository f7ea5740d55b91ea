#ifndef SKETCHD_SERVER_STORAGE_SNAPSHOT_STORE_H_
#define SKETCHD_SERVER_STORAGE_SNAPSHOT_STORE_H_

#include <functional>

#include "core/base/codec.h"
#include "server/storage/log.h"

namespace sketchd {

// Keeps the latest snapshot: a stream of bytes of any length. One call at a
// time.
class SnapshotStore {
 public:
  virtual ~SnapshotStore() = default;

  // Durably replaces the snapshot with what `write` writes, which covers the
  // log up to `position`. After an error or a crash, one of the two is whole.
  virtual absl::Status Save(Position position,
                            const std::function<void(Writer&)>& write) = 0;

  // Has `read` read the snapshot to its end, if there is one. Bytes are checked
  // before `read` sees them.
  virtual absl::Status Load(const std::function<void(Reader&)>& read) = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORAGE_SNAPSHOT_STORE_H_
