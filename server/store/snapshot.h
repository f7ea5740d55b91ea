// What a snapshot holds, and how it is taken while writes go on.
//
// Names, expiries and request ids are copied at one position of the log. The
// sketches are then saved one at a time, so each may include later commands; it
// records its own position, and replay skips those for it.

#ifndef SKETCHD_SERVER_STORE_SNAPSHOT_H_
#define SKETCHD_SERVER_STORE_SNAPSHOT_H_

#include <mutex>
#include <vector>

#include "server/store/apply.h"

namespace sketchd {

struct SnapshotHeader {
  Position position = 0;
  // Earlier than the next position if a large command was under way.
  Position replay_from = 1;
  Instant now;
  uint64_t stamp = 0;
};

// The part that is copied while apply is held off.
struct SnapshotStart {
  struct Entry {
    NamedObject named;
    Expiry expiry;
  };

  SnapshotStart(const SnapshotHeader& header, const State& state);

  SnapshotHeader header;
  std::vector<Entry> objects;
  RequestTable requests;
};

// `apply_mutex` guards `state`, and is taken only briefly.
void WriteSnapshot(SnapshotStart start, const State& state,
                   std::mutex& apply_mutex, Writer& writer);

// Fills an empty state. Reports failure through the reader.
SnapshotHeader ReadSnapshot(Reader& reader, State& state);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_SNAPSHOT_H_
