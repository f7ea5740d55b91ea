#include "server/cluster/replica.h"

#include <spdlog/spdlog.h>

#include "server/jetstream/jetstream_log.h"

namespace sketchd::cluster {

Replica::Replica(uint32_t number, Opener open, Api& api,
                 const MemoryBudget& budget,
                 const Housekeeper::Schedule& schedule)
    : number_(number),
      open_(std::move(open)),
      api_(api),
      budget_(budget),
      schedule_(schedule),
      thread_(std::bind_front(&Replica::Run, this)) {}

void Replica::AwaitStart() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_started_; });
}

v1::Holding Replica::Describe() const {
  v1::Holding holding;
  holding.set_partition(number_);
  const std::lock_guard lock(mutex_);
  if (serving_ == nullptr) {
    holding.set_trouble(trouble_);
    return holding;
  }
  const Partition::Progress progress = serving_->progress();
  holding.set_message(progress.applied >> jetstream::JetStreamLog::kPlaceBits);
  holding.set_digest_position(progress.digest.position);
  holding.set_digest(progress.digest.value);
  return holding;
}

void Replica::Run(const std::stop_token& stop) {
  for (Duration pause{}; Pause(stop, pause);) {
    const absl::Status end = Serve(stop);
    if (end.ok()) return;
    const bool will_pass = absl::IsUnavailable(end) || absl::IsAborted(end);
    pause = will_pass ? Duration(250)
                      : std::clamp<Duration>(2 * pause, std::chrono::seconds(1),
                                             std::chrono::minutes(1));
    const std::lock_guard lock(mutex_);
    const std::string trouble = Printable(MessageOf(end));
    if (std::exchange(trouble_, trouble) != trouble)
      spdlog::error("not serving partition {}: {}", number_, trouble);
    has_started_ |= !will_pass;
    changed_.notify_all();
  }
}

absl::Status Replica::Serve(const std::stop_token& stop) {
  SKETCHD_ASSIGN_OR_RETURN(const std::unique_ptr<Partition> partition, open_());
  const auto announce = [&](const Partition* serving) {
    const std::lock_guard lock(mutex_);
    serving_ = serving;
    trouble_ = "it is rebuilding";
    has_started_ = true;
    changed_.notify_all();
  };
  {
    const Housekeeper housekeeper(*partition, budget_, schedule_);
    api_.Hold(number_, *partition);
    announce(partition.get());
    spdlog::info("serving partition {}, with {} sketches", number_,
                 partition->size());
    while (!partition->has_failed() && Pause(stop, Duration(20))) {
    }
    announce(nullptr);
    api_.Release(number_);
  }
  const absl::Status failure = partition->has_failed()
                                   ? partition->progress().log_failure
                                   : absl::OkStatus();
  partition->Retire();
  return failure;
}

bool Replica::Pause(const std::stop_token& stop, Duration pause) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, stop, pause,
                            [&] { return stop.stop_requested(); });
}

}  // namespace sketchd::cluster
