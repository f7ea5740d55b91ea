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

// The middle of a backup. It saves the sketches one at a time while writes go
// on, each with at least the writes that came before the roster. `send` may
// block.
absl::Status WriteEntries(Roster roster, const Consumer& send);

// Puts a backup's start and end around what `write_entries` sends.
absl::Status WriteBackup(
    Instant now, uint64_t stamp,
    const std::function<absl::Status(const Consumer&)>& write_entries,
    const Consumer& send);
absl::Status WriteBackup(Roster roster, const Consumer& send);

// Checks a backup's checksum, and then gives `take` each sketch.
using TakeSketch = std::function<absl::Status(const std::string& name,
                                              const Expiry&, AnySketch)>;
absl::Status ReadBackup(std::string_view backup, Instant& now, uint64_t& stamp,
                        const TakeSketch& take);

// Checks all of a backup, and then makes it the snapshot in an empty store.
// Returns the position of the log's first record. DATA_LOSS if it is damaged.
absl::StatusOr<Position> RestoreBackup(std::string_view backup,
                                       std::unique_ptr<SnapshotStore> store,
                                       MemoryBudget& budget);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_BACKUP_H_
