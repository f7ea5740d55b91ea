#include "server/housekeeper.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace sketchd {

Housekeeper::Housekeeper(boost::asio::io_context& events, Partition& partition,
                         const MemoryBudget& budget,
                         Clock::duration snapshot_every)
    : timer_(events),
      partition_(partition),
      budget_(budget),
      snapshot_every_(snapshot_every) {
  Wait();
}

void Housekeeper::Wait() {
  timer_.expires_after(
      std::min<Clock::duration>(snapshot_every_, std::chrono::seconds(1)));
  timer_.async_wait([this](const boost::system::error_code&) {
    partition_.Sweep();
    ReturnFreedMemory();
    SnapshotIfDue();
    Wait();
  });
}

// The heap keeps what is freed, which is wasteful after a large delete or load.
void Housekeeper::ReturnFreedMemory() {
  constexpr uint64_t kWorthReturning = 16 << 20;
  const uint64_t used = budget_.used();
  if (std::exchange(last_used_, used) > used + kWorthReturning) malloc_trim(0);
}

// After a failure only time counts, or a full disk would be filled again every
// second.
void Housekeeper::SnapshotIfDue() {
  if (Clock::now() - last_snapshot_ < snapshot_every_ &&
      (snapshot_failed_ || !partition_.LogIsLong()))
    return;
  const absl::Status status = partition_.Snapshot();
  snapshot_failed_ = !status.ok();
  if (snapshot_failed_) spdlog::error("snapshot failed: {}", MessageOf(status));
  last_snapshot_ = Clock::now();
}

}  // namespace sketchd
