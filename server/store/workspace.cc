#include "server/store/workspace.h"

namespace sketchd {

absl::Status Workspace::Run(uint64_t bytes,
                            absl::FunctionRef<absl::Status()> work) {
  if (bytes == 0) return work();
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return bytes <= free_bytes_ || free_places_ > 0; });
  const uint64_t room = bytes <= free_bytes_ ? bytes : 0;
  const int places = room == 0 ? 1 : 0;
  free_bytes_ -= room;
  free_places_ -= places;
  lock.unlock();
  absl::Status status = work();
  lock.lock();
  free_bytes_ += room;
  free_places_ += places;
  freed_.notify_all();
  return status;
}

}  // namespace sketchd
