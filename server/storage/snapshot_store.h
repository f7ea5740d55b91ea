#ifndef SKETCHD_SERVER_STORAGE_SNAPSHOT_STORE_H_
#define SKETCHD_SERVER_STORAGE_SNAPSHOT_STORE_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "core/base/codec.h"
#include "server/storage/log.h"

namespace sketchd {

using PartNumber = uint64_t;

// Keeps the latest snapshot: a root, and parts that later snapshots can share.
// Each is a stream of bytes of any length. One call at a time.
class SnapshotStore {
 public:
  using Write = std::function<void(Writer&)>;
  // Must read to the end. Bytes are checked before it sees them.
  using Read = std::function<void(Reader&)>;

  virtual ~SnapshotStore() = default;

  // Call it first. It does not call `read` if there is no snapshot.
  virtual absl::Status LoadRoot(const Read& read) = 0;
  virtual absl::Status LoadPart(PartNumber part, const Read& read) = 0;
  // In rising order, whether or not the root needs them.
  virtual absl::StatusOr<std::vector<PartNumber>> ListParts() = 0;

  // An error in either also takes away the parts added since the last Commit.
  virtual absl::StatusOr<PartNumber> AddPart(const Write& write) = 0;
  // Durably replaces the root with one that covers the log up to `position`.
  // After an error or a crash, one of the two is there, with all of its parts.
  // ABORTED if another server has replaced it since ListParts, or covers as
  // much.
  virtual absl::Status Commit(Position position,
                              const std::vector<PartNumber>& parts,
                              const Write& write) = 0;
  // After a load or a Commit that succeeded. `parts` are in rising order.
  virtual absl::Status KeepOnly(const std::vector<PartNumber>& parts) = 0;

  // What the latest root covers, if other servers can write one. Otherwise 0.
  virtual absl::StatusOr<Position> SharedPosition() { return 0; }
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORAGE_SNAPSHOT_STORE_H_
