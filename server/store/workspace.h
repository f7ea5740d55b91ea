#ifndef SKETCHD_SERVER_STORE_WORKSPACE_H_
#define SKETCHD_SERVER_STORE_WORKSPACE_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"

namespace sketchd {

// Bounds the memory in which queries build unions and clusters. Reads are not
// refused, so they take turns. Thread-safe.
class Workspace {
 public:
  // How many may run without room, so that any size gets its turn and one heavy
  // query holds up no other.
  static constexpr int kExtraPlaces = 2;

  explicit Workspace(uint64_t bytes) : free_bytes_(bytes) {}

  // Waits for `bytes` of room or an extra place, unless `bytes` is 0.
  absl::Status Run(uint64_t bytes, absl::FunctionRef<absl::Status()> work);

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  uint64_t free_bytes_;
  int free_places_ = kExtraPlaces;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_WORKSPACE_H_
