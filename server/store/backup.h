// A backup is one stream of bytes that needs no log: each sketch with its name
// and expiry (docs/formats.md).

#ifndef SKETCHD_SERVER_STORE_BACKUP_H_
#define SKETCHD_SERVER_STORE_BACKUP_H_

#include <functional>
#include <memory>
#include <string_view>

#include "core/base/text.h"
#include "server/storage/snapshot_store.h"
#include "server/store/roster.h"

namespace sketchd {

// Saves the sketches one at a time while writes go on, so each has at least the
// writes that came before the roster. `send` may block.
absl::Status WriteBackup(Roster roster, const Consumer& send);

// Checks all of a backup, and then makes it the snapshot in an empty store.
// Returns the position of the log's first record. DATA_LOSS if it is damaged.
absl::StatusOr<Position> RestoreBackup(std::string_view backup,
                                       std::unique_ptr<SnapshotStore> store,
                                       MemoryBudget& budget);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_BACKUP_H_
