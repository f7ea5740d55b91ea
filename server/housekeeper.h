#ifndef SKETCHD_SERVER_HOUSEKEEPER_H_
#define SKETCHD_SERVER_HOUSEKEEPER_H_

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstdint>

#include "server/store/partition.h"

namespace sketchd {

// Each second, frees what has expired, and takes a snapshot if one is due by
// time or by the length of the log.
class Housekeeper {
 public:
  using Clock = std::chrono::steady_clock;

  Housekeeper(boost::asio::io_context& events, Partition& partition,
              const MemoryBudget& budget, Clock::duration snapshot_every);

 private:
  void Wait();
  void ReturnFreedMemory();
  void SnapshotIfDue();

  boost::asio::steady_timer timer_;
  Partition& partition_;
  const MemoryBudget& budget_;
  const Clock::duration snapshot_every_;
  Clock::time_point last_snapshot_ = Clock::now();
  bool snapshot_failed_ = false;
  uint64_t last_used_ = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_HOUSEKEEPER_H_
