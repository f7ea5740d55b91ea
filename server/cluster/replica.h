#ifndef SKETCHD_SERVER_CLUSTER_REPLICA_H_
#define SKETCHD_SERVER_CLUSTER_REPLICA_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "server/api/api.h"
#include "server/store/housekeeper.h"

namespace sketchd::cluster {

// Keeps one partition in the Api. Whenever its log stops, as at a gap, it takes
// it out and builds it anew from the snapshot. Thread-safe.
class Replica {
 public:
  using Opener = std::function<absl::StatusOr<std::unique_ptr<Partition>>()>;

  Replica(uint32_t number, Opener open, Api& api, const MemoryBudget& budget,
          const Housekeeper::Schedule& schedule);

  // Waits until it has been served, or failed for a reason that waiting will
  // not mend.
  void AwaitStart();
  v1::Holding Describe() const;

 private:
  void Run(const std::stop_token& stop);
  // Returns why it ended.
  absl::Status Serve(const std::stop_token& stop);
  // Returns false if it is to stop.
  bool Pause(const std::stop_token& stop, Duration pause);

  const uint32_t number_;
  const Opener open_;
  Api& api_;
  const MemoryBudget& budget_;
  const Housekeeper::Schedule schedule_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  const Partition* serving_ = nullptr;
  std::string trouble_ = "it is catching up";
  bool has_started_ = false;

  std::jthread thread_;
};

}  // namespace sketchd::cluster

#endif  // SKETCHD_SERVER_CLUSTER_REPLICA_H_
