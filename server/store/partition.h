#ifndef SKETCHD_SERVER_STORE_PARTITION_H_
#define SKETCHD_SERVER_STORE_PARTITION_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/storage/disk_reserve.h"
#include "server/storage/log.h"
#include "server/store/clock.h"
#include "server/store/group_log.h"
#include "server/store/read_barrier.h"
#include "server/store/snapshot.h"

namespace sketchd {

// A log, and the sketches and request ids that it builds. Thread-safe.
class Partition {
 public:
  using Clock = std::function<Instant()>;

  struct Progress {
    Position applied = 0;
    Position snapshot = 0;
    uint64_t log_bytes = 0;         // What a restart would replay.
    absl::Status log_failure;       // Why writes are refused.
    absl::Status snapshot_failure;  // Of the last try.
    // When the snapshot last had every write so far.
    std::optional<Instant> saved_at;
    bool saved_elsewhere = false;  // By another holder.
    Digest digest;
  };

  // Loads the snapshot and replays the log. `disk` is the reserve that a local
  // log has.
  static absl::StatusOr<std::unique_ptr<Partition>> Open(
      std::unique_ptr<Log> log, std::unique_ptr<SnapshotStore> snapshots,
      MemoryBudget& budget, Clock clock = SystemTime,
      DiskReserve* disk = nullptr);

  // Finishes the writes that are in the log's queue.
  ~Partition();

  // Makes a group durable, applies it, and then calls its `done` on some
  // thread, which must not block. The group must live until then.
  void Submit(Group& group);

  // The same for one command. The arguments are needed only until it returns.
  void Submit(std::optional<RequestId> request, std::string name, Action action,
              OnOutcome done);

  // Submits, and waits for the outcome.
  absl::Status Execute(std::string name, Action action);

  // Finishes a group that has a `failure` without the log. A retry in it gets
  // its first reply.
  void Refuse(Group& group);

  // The clock, except that it never runs backwards, nor to before a stored
  // write, but by Rewind.
  Instant Now() const;
  // Goes back to the clock if that is well behind. Call it only if the clock is
  // surely right.
  void Rewind();
  // Steps forward to `now`, if its clock has left out a step to there.
  void SkipTo(Instant now);
  // Whether it is a window that has yet to follow a step, and so cannot be
  // read.
  bool IsBehindTheClock(const Object& object) const;
  Instant last_written() const { return written_time_; }
  // Whether a sketch would expire, or a window lose a slice, if it were `now`.
  bool HasOutlived(Instant now);

  // As the directory's, without the sketches that have expired. They show
  // committed writes only.
  ObjectPtr Find(std::string_view name) const;
  std::vector<NamedObject> List(std::string_view prefix, std::string_view after,
                                size_t limit) const;
  // Calls `look`, perhaps twice, so that it sees no atomic group's change of
  // names half made. It may call those two, and must not wait.
  auto BetweenGroups(auto look) const {
    if (const uint64_t before = renaming(); before % 2 == 0) {
      auto seen = look();
      if (renaming() == before) return seen;
    }
    const std::lock_guard lock(apply_mutex_);
    return look();
  }
  // Changes whenever an atomic group starts or ends a change of names.
  uint64_t renaming() const { return state_.renaming; }
  // For a reader who found `object` after `renaming` gave `before`, and now
  // keeps it from changing. False if an atomic group may have changed it and
  // then taken its name, which nobody may see half done.
  bool StillHas(std::string_view name, const ObjectPtr& object,
                uint64_t before) const {
    return renaming() == before || Find(name) == object;
  }
  void Prefetch(std::span<const std::string_view> names) const {
    state_.directory.Prefetch(names);
  }
  uint64_t directory_version() const { return state_.directory.version(); }
  // The `limit` with the lowest ranks, and among equals by name. It looks at
  // every sketch, and leaves out those that get no rank.
  using Ranking = std::function<std::optional<uint64_t>(const std::string& name,
                                                        const Object&)>;
  std::vector<NamedObject> FirstBy(size_t limit, const Ranking& rank_of) const;
  // With those that have expired since the last sweep.
  size_t size() const { return state_.directory.size(); }
  size_t CountUnder(std::string_view prefix) const {
    return state_.directory.CountUnder(prefix);
  }
  size_t CountOfKind(size_t index) const {
    return state_.directory.CountOfKind(index);
  }

  // Puts off the expiry of a sketch that a query has read, if it goes by
  // idleness.
  void NoteUse(std::string_view name, const ObjectPtr& object);
  // Frees the sketches that have expired and the slices that have left their
  // windows, and waits until it has.
  void Sweep();

  // Saves what has changed while calls go on, then trims the log.
  // On a shared log, all replicas first take a digest.
  enum When { kAlways, kUnlessAnotherHas };
  absl::Status Snapshot(When when = kAlways);
  // About what one would write if every sketch had changed.
  uint64_t MostSnapshotBytes();

  bool is_shared() const { return is_shared_; }
  // For jobs that wait for no other server.
  WorkerPool& workers() { return *workers_; }
  // For reads, if the log is shared.
  ReadBarrier& barrier() { return barrier_; }
  // Whether the log has stopped for good.
  bool has_failed() const { return has_failed_; }
  // Once nothing more will be asked of it: stops, and waits until nobody has
  // one of its sketches.
  void Retire();

  // For a backup.
  Roster TakeRoster();

  Progress progress() const;
  const Timings& sync_times() const { return log_->sync_times(); }

 private:
  Partition(std::unique_ptr<Log> log, std::unique_ptr<SnapshotStore> snapshots,
            MemoryBudget& budget, Clock clock, DiskReserve* disk);

  absl::Status Recover();
  void Submit(Instant time, std::optional<RequestId> request, std::string name,
              Action action, OnOutcome done);
  std::future<Outcome> Start(Instant time, std::string name, Action action);

  Instant ReadClock() const { return clock_() + steps_forward_.load(); }
  void AdvanceTime(Instant time) const;
  Instant CommandTime() const;
  absl::Status OnRecord(Position position, std::string_view record);
  absl::Status ApplyGroup(Position record, Group& group);
  void FinishApplied();
  void OnRefusal(std::string_view record, const absl::Status& cause);

  absl::Status SaveAndTrim();
  absl::Status Trim();
  bool AdoptSharedSnapshot();

  const Clock clock_;
  std::atomic<Duration> steps_forward_{};  // Which `clock_` leaves out.
  DiskReserve* const disk_;
  mutable std::atomic<Instant> latest_time_;
  std::unique_ptr<Log> log_;
  const bool is_shared_ = log_->is_shared();
  GroupLog groups_;
  ReadBarrier barrier_;
  std::atomic<bool> has_failed_ = false;

  std::mutex snapshot_mutex_;
  Snapshots snapshots_;
  Position loaded_position_ = 0;

  std::optional<Position> trim_due_;
  std::atomic<Position> snapshot_position_ = 0;
  std::atomic<bool> saved_elsewhere_ = false;
  mutable std::mutex failure_mutex_;
  absl::Status snapshot_failure_;
  std::optional<Instant> saved_at_;

  std::unique_ptr<WorkerPool> workers_;
  mutable std::mutex apply_mutex_;
  State state_;
  // Those whose replies wait until no lock is held.
  std::mutex applied_groups_mutex_;
  std::vector<Group*> applied_groups_;
  // These two repeat `state_`, for readers.
  std::atomic<Instant> written_time_;
  std::atomic<Position> stepped_at_ = 0;
  std::atomic<Position> applied_ = 0;
  std::atomic<uint64_t> log_bytes_ = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_PARTITION_H_
