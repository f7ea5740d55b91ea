#include "server/store/partition.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "core/base/text.h"
#include "server/store/replay_check.h"

namespace sketchd {

Partition::Partition(std::unique_ptr<Log> log,
                     std::unique_ptr<SnapshotStore> snapshots,
                     MemoryBudget& budget, Clock clock, DiskReserve* disk)
    : clock_(std::move(clock)),
      disk_(disk),
      log_(std::move(log)),
      groups_(*log_, std::bind_front(&Partition::CommandTime, this),
              std::bind_front(&Partition::Refuse, this)),
      barrier_([this](OnOutcome done) {
        Submit(std::nullopt, "", action::Use(), std::move(done));
      }),
      snapshots_(std::move(snapshots)),
      workers_(std::make_unique<WorkerPool>()),
      state_{{budget, *workers_}} {}

// The threads stop before the state that they use goes away.
Partition::~Partition() {
  log_.reset();
  FinishApplied();
  workers_.reset();
}

void Partition::Retire() {
  groups_.Fail(Unavailable("this server no longer holds the partition"));
  log_.reset();
  state_.directory.Clear();
  state_.resources.objects.AwaitNone();
}

absl::StatusOr<std::unique_ptr<Partition>> Partition::Open(
    std::unique_ptr<Log> log, std::unique_ptr<SnapshotStore> snapshots,
    MemoryBudget& budget, Clock clock, DiskReserve* disk) {
  std::unique_ptr<Partition> partition(new Partition(
      std::move(log), std::move(snapshots), budget, std::move(clock), disk));
  SKETCHD_RETURN_IF_ERROR(partition->Recover());
  return partition;
}

absl::Status Partition::Recover() {
  SKETCHD_ASSIGN_OR_RETURN(const Snapshots::Mark mark, snapshots_.Load(state_));
  snapshot_position_ = loaded_position_ = mark.position;
  if (mark.position > 0) saved_at_ = state_.now;
  applied_ = mark.replay_from - 1;
  SKETCHD_RETURN_IF_ERROR(log_->Follow(
      mark.replay_from,
      {.on_record = std::bind_front(&Partition::OnRecord, this),
       .on_refusal = std::bind_front(&Partition::OnRefusal, this),
       .on_failure =
           [this](const absl::Status& cause) {
             spdlog::critical("refusing writes: {}", MessageOf(cause));
             groups_.Fail(cause);
             has_failed_ = true;
           },
       .after_records = std::bind_front(&Partition::FinishApplied, this)}));
  SKETCHD_RETURN_IF_ERROR(
      snapshots_.FinishRecovery(applied_, state_.last_position));

  const std::lock_guard lock(apply_mutex_);
  if (!is_shared_) groups_.DropUnfinished();
  state_.saved_outcomes.clear();
  state_.unions.StopKeeping();
  state_.recovering = false;
  AdvanceTime(state_.now);
  written_time_ = state_.now;
  stepped_at_ = state_.steps.last_position();
  return absl::OkStatus();
}

void Partition::Submit(Group& group) {
  group.time = CommandTime();
  groups_.Submit(group);
}

void Partition::Submit(std::optional<RequestId> request, std::string name,
                       Action action, OnOutcome done) {
  Submit(CommandTime(), request, std::move(name), std::move(action),
         std::move(done));
}

void Partition::Submit(Instant time, std::optional<RequestId> request,
                       std::string name, Action action, OnOutcome done) {
  auto owner = std::make_unique<Group>();
  Group& group = *owner;
  group.time = time;
  if (request) request->client = group.Keep(std::string(request->client));
  group.commands.push_back(
      {request, group.Keep(std::move(name)), std::move(action)});
  group.done = [owner = std::move(owner), done = std::move(done)]() mutable {
    done(owner->commands[0].outcomes[0]);
  };
  groups_.Submit(group);
}

std::future<Outcome> Partition::Start(Instant time, std::string name,
                                      Action action) {
  std::promise<Outcome> promise;
  std::future<Outcome> outcome = promise.get_future();
  Submit(time, std::nullopt, std::move(name), std::move(action),
         [promise = std::move(promise)](const Outcome& result) mutable {
           promise.set_value(result);
         });
  return outcome;
}

absl::Status Partition::Execute(std::string name, Action action) {
  return Start(CommandTime(), std::move(name), std::move(action)).get().status;
}

Instant Partition::Now() const {
  AdvanceTime(ReadClock());
  return latest_time_;
}

// Apply takes the highest time so far anyway. One that is far ahead is left out
// once the log has it, or the commands under way would undo a Rewind.
Instant Partition::CommandTime() const {
  const Instant clock = ReadClock();
  AdvanceTime(clock);
  const Instant latest = latest_time_;
  return latest - clock > WindowSpec::kMaxSkew && latest <= last_written()
             ? clock
             : latest;
}

void Partition::Rewind() {
  const Instant ahead = Now();
  const Instant clock = ReadClock();
  if (ahead - clock <= WindowSpec::kMaxSkew ||
      !Start(clock, "", action::Step{ahead}).get().status.ok())
    return;
  spdlog::warn("the stored time was {}, and is now back at the clock's",
               FormatInstant(ahead));
  Sweep();
}

void Partition::SkipTo(Instant now) {
  const Duration step = now - ReadClock();
  std::unique_lock lock(apply_mutex_);
  const bool has_returned =
      state_.steps.Implied(0, state_.now, ReadClock()).has_value();
  lock.unlock();
  if (step > ServerClock::kSmallStep) {
    if (!Start(now, "", action::Step{Now()}).get().status.ok()) return;
    steps_forward_ = steps_forward_.load() + step;
  } else if (!has_returned || !Execute("", action::Use()).ok()) {
    return;
  }
  Sweep();
}

bool Partition::IsBehindTheClock(const Object& object) const {
  const Position stepped_at = stepped_at_;
  return stepped_at > 0 && object.spec().window &&
         object.last_applied() < stepped_at;
}

bool Partition::HasOutlived(Instant now) {
  const auto loses_slice = [&](const NamedObject& window) {
    const std::optional<SliceRange> held = window.object->Read()->held();
    return held &&
           held->first < window.object->spec().window->LiveAt(now).first;
  };
  std::vector<NamedObject> windows;
  state_.directory.ForEachWindow(
      [&](const std::string&, const ObjectPtr& object) {
        windows.push_back({"", object});
      });
  if (std::ranges::any_of(windows, loses_slice)) return true;
  const std::lock_guard lock(apply_mutex_);
  return state_.directory.FirstExpired(now).has_value();
}

void Partition::AdvanceTime(Instant time) const {
  Instant latest = latest_time_;
  while (latest < time && !latest_time_.compare_exchange_weak(latest, time)) {
  }
}

ObjectPtr Partition::Find(std::string_view name) const {
  return BetweenGroups([&] -> ObjectPtr {
    ObjectPtr object = state_.directory.Find(name);
    if (!object || object->expiry().never()) return object;
    return object->expiry().at > Now() ? object : nullptr;
  });
}

std::vector<NamedObject> Partition::List(std::string_view prefix,
                                         std::string_view after,
                                         size_t limit) const {
  return BetweenGroups(
      [&] { return state_.directory.List(prefix, after, limit, Now()); });
}

std::vector<NamedObject> Partition::FirstBy(size_t limit,
                                            const Ranking& rank_of) const {
  const Instant now = Now();
  std::map<std::pair<uint64_t, std::string>, ObjectPtr> first;
  state_.directory.ForEach(
      [&](const std::string& name, const ObjectPtr& object) {
        const std::optional<uint64_t> rank =
            object->expiry().at > now ? rank_of(name, *object) : std::nullopt;
        if (!rank ||
            (first.size() == limit &&
             std::tie(*rank, name) >= std::tie(first.rbegin()->first.first,
                                               first.rbegin()->first.second)))
          return;
        first.emplace(std::pair(*rank, name), object);
        if (first.size() > limit) first.erase(std::prev(first.end()));
      });
  std::vector<NamedObject> listed;
  listed.reserve(first.size());
  for (const auto& [key, object] : first)
    listed.push_back({key.second, object});
  return listed;
}

void Partition::NoteUse(std::string_view name, const ObjectPtr& object) {
  if (!object->expiry().never() && object->ClaimUse(Now())) {
    Submit(std::nullopt, std::string(name), action::Use(),
           [object](const Outcome&) { object->EndUse(); });
  }
}

void Partition::Sweep() {
  const Instant now = Now();
  const auto any_expired = [&] {
    const std::lock_guard lock(apply_mutex_);
    return state_.directory.FirstExpired(now).has_value();
  };
  while (any_expired()) {
    if (!Execute("", action::Sweep()).ok()) return;
  }

  constexpr size_t kSlidesInFlight = 256;
  std::deque<std::future<Outcome>> slides;
  std::vector<std::string> due;
  state_.directory.ForEachWindow(
      [&](const std::string& name, const ObjectPtr& object) {
        // One that is busy is looked at again in the next sweep.
        const std::optional<Object::View> view = object->TryRead();
        const auto held = view ? (*view)->held() : std::nullopt;
        const SliceRange live = object->spec().window->LiveAt(now);
        if (IsBehindTheClock(*object) ||
            (held && (held->first < live.first || held->last > live.last)))
          due.push_back(name);
      });
  for (std::string& name : due) {
    slides.push_back(Start(CommandTime(), std::move(name), action::Slide()));
    if (slides.size() < kSlidesInFlight) continue;
    slides.front().wait();
    slides.pop_front();
  }
  for (const auto& slide : slides) slide.wait();
}

absl::Status Partition::OnRecord(Position position, std::string_view record) {
  const std::lock_guard lock(apply_mutex_);
  SKETCHD_ASSIGN_OR_RETURN(Group* const group,
                           groups_.Receive(position, record));
  absl::Status status;
  if (group && position > loaded_position_)
    status = ApplyGroup(position, *group);
  if (group) {
    const std::lock_guard queue_lock(applied_groups_mutex_);
    applied_groups_.push_back(group);
  }
  SKETCHD_RETURN_IF_ERROR(status);
  applied_ = position;
  log_bytes_ += record.size();
  return absl::OkStatus();
}

absl::Status Partition::ApplyGroup(Position record, Group& group) {
  absl::Status status;
  if (state_.recovering) status = CheckReplayed(state_, group);
  if (status.ok() && (state_.recovering || is_shared_))
    status = CheckFits(state_, group);
  if (!status.ok()) {
    group.failure = Unavailable("{}", MessageOf(status));
    sketchd::Refuse(state_, group);
    return status;
  }
  const Position position = NextPosition(state_, record);
  const bool is_step =
      std::holds_alternative<action::Step>(group.commands[0].action);
  // Readers must know of a step before they see its time.
  if (is_step || state_.steps.Implied(position, state_.now, group.time))
    stepped_at_ = position;
  if (is_step) latest_time_ = group.time;
  AdvanceTime(group.time);
  Apply(state_, record, group);
  AdvanceTime(written_time_ = state_.now);
  stepped_at_ = state_.steps.last_position();
  return absl::OkStatus();
}

void Partition::FinishApplied() {
  std::unique_lock lock(applied_groups_mutex_);
  const std::vector<Group*> groups = std::exchange(applied_groups_, {});
  lock.unlock();
  for (Group* group : groups) group->Release();
}

void Partition::OnRefusal(std::string_view record, const absl::Status& cause) {
  if (groups_.failure().ok())
    spdlog::error("refusing writes for now: {}", MessageOf(cause));
  const std::lock_guard lock(apply_mutex_);
  groups_.Refused(record, cause);
}

// On a worker, since the caller may hold the lock.
void Partition::Refuse(Group& group) {
  state_.resources.workers.Post([this, &group] {
    {
      const std::lock_guard lock(apply_mutex_);
      sketchd::Refuse(state_, group);
    }
    group.Release();
  });
}

absl::Status Partition::Snapshot(When when) {
  const std::lock_guard one_at_a_time(snapshot_mutex_);
  const Instant start = Now();
  absl::Status status;
  if (!AdoptSharedSnapshot() || when == kAlways) {
    // So that holders can compare before it counts. A log that takes nothing
    // for now still needs it.
    if (is_shared_) Execute("", action::TakeDigest()).IgnoreError();
    status = disk_ ? disk_->LendIfNeeded([this] { return SaveAndTrim(); })
                   : SaveAndTrim();
    if (absl::IsAborted(status) && (AdoptSharedSnapshot() || saved_elsewhere_))
      status = absl::OkStatus();
  }
  const std::lock_guard lock(failure_mutex_);
  if (status.ok()) saved_at_ = start;
  return snapshot_failure_ = status;
}

bool Partition::AdoptSharedSnapshot() {
  const Position position = snapshots_.SharedPosition().value_or(0);
  if (position <= snapshot_position_) return false;
  snapshot_position_ = position;
  log_bytes_ = 0;
  return saved_elsewhere_ = true;
}

absl::Status Partition::SaveAndTrim() {
  std::unique_lock lock(apply_mutex_);
  const Snapshots::Mark mark{
      applied_, groups_.oldest_unfinished().value_or(applied_ + 1)};
  if (applied_ <= snapshot_position_) {
    // Its writer may not have trimmed, and a full log brings no next snapshot.
    if (is_shared_ && applied_ == snapshot_position_)
      trim_due_ = mark.replay_from;
    lock.unlock();
    return Trim();
  }
  const uint64_t log_bytes = log_bytes_;
  SKETCHD_RETURN_IF_ERROR(snapshots_.Save(mark, state_, std::move(lock)));
  snapshot_position_ = mark.position;
  saved_elsewhere_ = false;
  log_bytes_ -= log_bytes;
  trim_due_ = mark.replay_from;
  absl::Status status = snapshots_.RemoveOld();
  status.Update(Trim());
  return status;
}

absl::Status Partition::Trim() {
  if (trim_due_) SKETCHD_RETURN_IF_ERROR(log_->Trim(*trim_due_));
  trim_due_.reset();
  return absl::OkStatus();
}

uint64_t Partition::MostSnapshotBytes() {
  constexpr uint64_t kEntryBytes = 128;
  uint64_t bytes = 0;
  state_.directory.ForEach(
      [&](const std::string& name, const ObjectPtr& object) {
        bytes += kEntryBytes + name.size() + object->bytes();
      });
  const std::lock_guard lock(apply_mutex_);
  return bytes + state_.requests.bytes();
}

Roster Partition::TakeRoster() {
  std::unique_lock lock(apply_mutex_);
  return Roster::Of(state_, lock);
}

Partition::Progress Partition::progress() const {
  const std::lock_guard lock(failure_mutex_);
  return {applied_,          snapshot_position_,     log_bytes_,
          groups_.failure(), snapshot_failure_,      saved_at_,
          saved_elsewhere_,  state_.digests.latest()};
}

}  // namespace sketchd
