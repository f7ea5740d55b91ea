#include "server/store/memory_budget.h"

#include <algorithm>

#include "core/base/text.h"

namespace sketchd {

absl::Status Reservation::Grow(uint64_t more) {
  if (more == 0) return absl::OkStatus();
  const uint64_t limit = budget_.limit_;
  uint64_t used = budget_.used_;
  do {
    if (const uint64_t left = limit - std::min(used, limit); more > left) {
      return ResourceExhausted(
          "this needs {} of memory and the server has {} of {} left; delete "
          "sketches or raise --max-memory",
          FormatBytes(static_cast<double>(more)),
          FormatBytes(static_cast<double>(left)),
          FormatBytes(static_cast<double>(limit)));
    }
  } while (!budget_.used_.compare_exchange_weak(used, used + more));
  bytes_ += more;
  return absl::OkStatus();
}

void Reservation::Set(uint64_t bytes) {
  if (bytes != bytes_) budget_.used_ += bytes - std::exchange(bytes_, bytes);
}

}  // namespace sketchd
