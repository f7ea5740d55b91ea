#ifndef SKETCHD_SERVER_STORE_DIGEST_H_
#define SKETCHD_SERVER_STORE_DIGEST_H_

#include <mutex>

#include "server/store/directory.h"

namespace sketchd {

// A checksum of every sketch, with its name and expiry, as of one position in
// the log.
struct Digest {
  Position position = 0;  // 0 if there has been none.
  uint64_t value = 0;
};

// Thread-safe.
class Digests {
 public:
  // For the directory's writer. Each sketch is read in its turn, so later
  // changes wait for that.
  void Start(const Directory& directory, Position position, Job then);

  Digest latest() const;

 private:
  mutable std::mutex mutex_;
  Digest latest_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_DIGEST_H_
