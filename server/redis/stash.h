#ifndef SKETCHD_SERVER_REDIS_STASH_H_
#define SKETCHD_SERVER_REDIS_STASH_H_

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "server/service/access.h"
#include "server/service/uploads.h"

namespace sketchd::redis {

// What a scan or a dump needs from one command to the next. All connections
// share it, since a client's pool may send each command on another.
// Thread-safe.
class Stash {
 public:
  struct DumpKey {
    auto operator<=>(const DumpKey&) const = default;

    Caller::Digest token;
    std::string name;
    uint64_t number = 0;
    bool is_load = false;
  };

  Stash();

  // Cursors are numbers, and the pages of a list go by names. 0 and the empty
  // token stand for the start and the end. `previous` led to this page.
  uint64_t CursorFor(const std::string& page_token, uint64_t previous);
  absl::StatusOr<std::string> TokenFor(uint64_t cursor);

  uint64_t NewDumpNumber();
  void Put(DumpKey key, Transfer dump);
  absl::StatusOr<Transfer> Take(const DumpKey& key);
  // Call it now and then.
  void DropAbandonedDumps();

 private:
  using Clock = std::chrono::steady_clock;
  struct Cursor {
    std::string page_token;
    uint64_t previous = 0;
  };
  struct Dump {
    Transfer transfer;
    Clock::time_point used;
  };

  std::mutex mutex_;
  uint64_t last_number_;
  std::map<uint64_t, Cursor> cursors_;
  std::map<DumpKey, Dump> dumps_;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_STASH_H_
