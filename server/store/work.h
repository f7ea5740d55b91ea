// The second half of apply: the changes to the sketches themselves.

#ifndef SKETCHD_SERVER_STORE_WORK_H_
#define SKETCHD_SERVER_STORE_WORK_H_

#include <vector>

#include "server/store/clock_steps.h"
#include "server/store/group.h"
#include "server/store/kept_unions.h"
#include "server/store/request_table.h"

namespace sketchd {

// Work that touches more than this leaves the log's thread.
inline constexpr uint64_t kQuickBytes = uint64_t{256} << 10;

// What is left to do for a command, or a read, once apply has found its sketch.
struct Work {
  ObjectPtr object;
  Instant now;
  Read* read = nullptr;

  // The rest is for a command.
  Command* command = nullptr;
  Position position = 0;  // 0 if it only reports on the sketch.
  Expiry expiry;
  bool creates = false;          // Then it has the turn already.
  std::vector<ClockStep> steps;  // For a window to follow first.
  RequestTable::EntryPtr request;
  // For a merge in an atomic group, the sources. For a selection, all of it.
  std::vector<ObjectPtr> others;
  // For a Combine: those sources' weights, and whether the last of them is the
  // sketch whose name it takes.
  std::vector<uint64_t> weights;
  bool replaces = false;
};

// What all of one group's work needs.
struct Workshop {
  Group& group;
  WorkerPool& workers;
  KeptUnions& unions;
  bool never_defers = false;  // As in recovery.
  uint64_t bytes_read = 0;    // Many quick reads are slow together.
};

// Does the work at once if it is quick and the sketch is free. Otherwise a
// worker does it in its turn, and the group is held until then.
void Start(Work work, Workshop& shop);

// The same for an atomic group's, with the turns of all sketches at once.
// `bars` keeps their readers waiting from now on.
void StartTogether(std::vector<Work> works, bool bars, const Workshop& shop);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_WORK_H_
