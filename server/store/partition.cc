#include "server/store/partition.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "server/store/snapshot.h"

namespace sketchd {

Partition::Partition(std::unique_ptr<Log> log,
                     std::unique_ptr<SnapshotStore> snapshots,
                     MemoryBudget& budget, Clock clock)
    : clock_(std::move(clock)),
      log_(std::move(log)),
      commands_(*log_),
      snapshots_(std::move(snapshots)),
      workers_(std::make_unique<WorkerPool>()),
      state_{budget, *workers_} {}

// The threads stop before the state that they use goes away.
Partition::~Partition() {
  log_.reset();
  workers_.reset();
}

absl::StatusOr<std::unique_ptr<Partition>> Partition::Open(
    std::unique_ptr<Log> log, std::unique_ptr<SnapshotStore> snapshots,
    MemoryBudget& budget, Clock clock) {
  std::unique_ptr<Partition> partition(new Partition(
      std::move(log), std::move(snapshots), budget, std::move(clock)));
  SKETCHD_RETURN_IF_ERROR(partition->Recover());
  return partition;
}

absl::Status Partition::Recover() {
  SnapshotHeader header;
  SKETCHD_RETURN_IF_ERROR(snapshots_->Load(
      [&](Reader& reader) { header = ReadSnapshot(reader, state_); }));
  snapshot_position_ = header.position;
  Position newest_saved = header.position;
  for (const auto& [name, object] : state_.directory.All()) {
    newest_saved = std::max(newest_saved, object->last_accepted());
  }

  applied_ = header.replay_from - 1;
  SKETCHD_RETURN_IF_ERROR(
      log_->Follow(header.replay_from,
                   {.on_record = std::bind_front(&Partition::OnRecord, this),
                    .on_failure = [this](const absl::Status& cause) {
                      spdlog::critical("refusing writes: {}", MessageOf(cause));
                      commands_.Fail(cause);
                    }}));
  // New writes would reuse those positions, and be skipped as already applied.
  if (applied_ < newest_saved) {
    return DataLoss("the log ends at record {}, but the snapshot has seen {}",
                    applied_.load(), newest_saved);
  }

  const std::lock_guard lock(apply_mutex_);
  commands_.DropUnfinished();
  state_.saved_outcomes.clear();
  state_.recovering = false;
  latest_time_ = state_.now;
  return absl::OkStatus();
}

void Partition::Submit(std::optional<RequestId> request, std::string name,
                       Action action, OnOutcome done) {
  commands_.Submit(
      {Now(), std::move(request), std::move(name), std::move(action)},
      std::move(done));
}

Instant Partition::Now() const {
  const Instant now = std::chrono::floor<Duration>(clock_());
  Instant latest = latest_time_;
  while (latest < now && !latest_time_.compare_exchange_weak(latest, now)) {
  }
  return std::max(latest, now);
}

ObjectPtr Partition::Find(std::string_view name) const {
  ObjectPtr object = state_.directory.Find(name);
  if (!object || object->expiry().never()) return object;
  return object->expiry().at > Now() ? object : nullptr;
}

void Partition::NoteUse(const NamedObject& sketch) {
  if (!sketch.object->expiry().never() && sketch.object->ClaimUse(Now())) {
    Submit(std::nullopt, sketch.name, action::Use(), [](const Outcome&) {});
  }
}

void Partition::Sweep() {
  const Instant now = Now();
  const auto start = [&](std::string name, Action action) {
    auto reply = std::make_shared<Reply>();
    Submit(std::nullopt, std::move(name), std::move(action),
           [reply](const Outcome& outcome) { reply->Set(outcome); });
    return reply;
  };
  const auto any_expired = [&] {
    const std::lock_guard lock(apply_mutex_);
    return state_.directory.FirstExpired(now).has_value();
  };
  while (any_expired()) {
    if (!start("", action::Sweep())->Wait().status.ok()) return;
  }

  if (!state_.directory.has_windows()) return;
  constexpr size_t kSlidesInFlight = 256;
  std::deque<std::shared_ptr<Reply>> slides;
  for (NamedObject& window : state_.directory.All(
           [&](const Object& object) { return object.NeedsSlide(now); })) {
    slides.push_back(start(std::move(window.name), action::Slide()));
    if (slides.size() < kSlidesInFlight) continue;
    slides.front()->Wait();
    slides.pop_front();
  }
  for (const auto& slide : slides) slide->Wait();
}

absl::Status Partition::OnRecord(Position position, std::string_view record) {
  const std::lock_guard lock(apply_mutex_);
  SKETCHD_ASSIGN_OR_RETURN(auto delivery, commands_.Receive(position, record));
  applied_ = position;
  log_bytes_ += record.size();
  if (delivery && position > snapshot_position_) {
    Apply(state_, position, *std::move(delivery));
  }
  return absl::OkStatus();
}

absl::Status Partition::Snapshot() {
  const std::lock_guard one_at_a_time(snapshot_mutex_);
  std::unique_lock lock(apply_mutex_);
  if (applied_ == snapshot_position_) return absl::OkStatus();
  const SnapshotHeader header{
      applied_, commands_.oldest_unfinished().value_or(applied_ + 1),
      state_.now, state_.stamp};
  SnapshotStart start(header, state_);
  const uint64_t log_bytes = log_bytes_;
  lock.unlock();

  SKETCHD_RETURN_IF_ERROR(
      snapshots_->Save(header.position, [&](Writer& writer) {
        WriteSnapshot(std::move(start), state_, apply_mutex_, writer);
      }));
  snapshot_position_ = header.position;
  log_bytes_ -= log_bytes;
  return log_->Trim(header.replay_from);
}

// Tied to the size of the sketches, so that snapshots never write more than the
// log does.
bool Partition::LogIsLong() const {
  return log_bytes_ > std::max(uint64_t{1} << 30, state_.budget.used());
}

Partition::Progress Partition::progress() const {
  return {applied_, snapshot_position_, log_bytes_, commands_.failure()};
}

}  // namespace sketchd
