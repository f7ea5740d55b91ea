#ifndef SKETCHD_SERVER_CLUSTER_MEMBERS_H_
#define SKETCHD_SERVER_CLUSTER_MEMBERS_H_

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "server/jetstream/nats.h"
#include "sketchd/v1/admin_service.pb.h"

namespace sketchd::cluster {

// Who is out there, from the note that each server broadcasts twice a second.
// It only guides routing and reports: no outcome depends on it. Thread-safe.
class Members {
 public:
  Members(jetstream::Nats nats, std::string subject, uint32_t partitions,
          std::function<v1::Member()> describe_self,
          std::function<void(const std::string& address)> on_silence);

  // After which it has heard from all that are up.
  void AwaitFirstRound() const { rounds_.wait(0); }

  v1::Topology Describe() const;
  // One of the others that serve it, in turn.
  std::optional<std::string> PickHolder(uint32_t partition);

 private:
  using Clock = std::chrono::steady_clock;
  struct Heard {
    Clock::time_point when;
    v1::Member member;
  };

  void Run(const std::stop_token& stop);
  void Listen(absl::StatusOr<jetstream::Subscription>& notes,
              const std::string& own_address, const std::stop_token& stop);
  // Returns the addresses of those that have gone silent.
  std::vector<std::string> UpdateHolders();
  void Announce(const v1::Member& self);
  void Hear(std::string_view note, const std::string& own_address);

  const jetstream::Nats nats_;
  const std::string subject_;
  const uint32_t partitions_;
  const std::function<v1::Member()> describe_self_;
  const std::function<void(const std::string&)> on_silence_;

  mutable std::mutex mutex_;
  std::map<std::string, Heard> others_;  // By address.
  std::vector<std::vector<std::string>> holders_;
  size_t turn_ = 0;
  Clock::time_point heard_self_;
  Clock::time_point cut_off_;

  std::atomic<uint32_t> rounds_ = 0;
  std::jthread thread_;
};

}  // namespace sketchd::cluster

#endif  // SKETCHD_SERVER_CLUSTER_MEMBERS_H_
