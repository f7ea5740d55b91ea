#ifndef SKETCHD_SERVER_STORE_OBJECT_H_
#define SKETCHD_SERVER_STORE_OBJECT_H_

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "core/sketch/any_sketch.h"
#include "server/storage/log.h"
#include "server/store/command.h"
#include "server/store/growth_reserve.h"
#include "server/store/worker_pool.h"

namespace sketchd {

// One sketch in the server, shared between threads.
//
// Readers run in parallel. Changes and saves take turns in the order that they
// were asked for; one that finds the object taken queues up and leaves its
// thread free, so slow work on one object never holds up another.
class Object : public std::enable_shared_from_this<Object> {
 public:
  // Keeps changes out while it lives. To hold several, take them in order of
  // the objects' addresses.
  class View {
   public:
    const AnySketch& operator*() const { return *sketch_; }
    const AnySketch* operator->() const { return sketch_; }

   private:
    friend class Object;
    View(std::shared_mutex& mutex, const std::optional<AnySketch>& sketch)
        : lock_(mutex), sketch_(&*sketch) {}

    std::shared_lock<std::shared_mutex> lock_;
    const AnySketch* sketch_;
  };

  struct Change {
    Position position = 0;
    // Whether it takes so little time that the caller's thread may do it.
    bool quick = false;
    // An object's first change gets no sketch, and must put one there.
    absl::AnyInvocable<Outcome(std::optional<AnySketch>&)> apply;
    OnOutcome done;
    // Whether to make a slow change on a copy, so that readers need not wait.
    bool on_copy = false;
  };

  // Readers wait until the first change has been made.
  Object(const SketchSpec& spec, MemoryBudget& budget, WorkerPool& workers);

  const SketchSpec& spec() const { return growth_.spec(); }

  View Read() const;
  // Whether a slow change is under way, which Read would wait for.
  bool busy() const { return busy_; }
  // Calls `job`, which must not block, once that change is done.
  void WhenNotBusy(Job job);

  void Apply(Change change);

  // Waits for earlier changes, then holds later ones back while `use` runs.
  // Readers carry on. `use` gets the position of the last change.
  void WhileUnchanged(
      const std::function<void(const AnySketch&, Position)>& use);

  // The position of the last change passed to Apply. For the log's thread.
  Position last_accepted() const { return last_accepted_; }

  GrowthReserve& growth() { return growth_; }

  // For a window: whether it holds a slice that has left it, and whether an add
  // at this time goes to its newest. As of its last change.
  bool NeedsSlide(Instant now) const;
  bool IsInNewestSlice(Instant time) const {
    return spec().window->SliceOf(time) == newest_slice_;
  }

  Expiry expiry() const { return {expires_at_, idle_ttl_}; }
  // For the directory, which keeps objects in order of expiry.
  void set_expiry(const Expiry& expiry) {
    idle_ttl_ = expiry.idle_ttl;
    expires_at_ = expiry.at;
  }
  // Whether a query at `now` puts the expiry off, and so must tell the log.
  // True for one of the queries that come together.
  bool ClaimUse(Instant now);

 private:
  // Takes the turn and returns true, or queues the job made by `make_job`.
  bool TakeTurnOrQueue(const std::function<Job()>& make_job);
  void EndTurn();
  void RunQueue();

  void MakeSlowly(Change& change);
  void Make(Change& change, std::unique_lock<std::shared_mutex> lock);

  GrowthReserve growth_;
  WorkerPool& workers_;
  Position last_accepted_ = 0;
  std::atomic<SliceNumber> oldest_slice_ = INT64_MAX;
  std::atomic<SliceNumber> newest_slice_ = INT64_MAX;
  std::atomic<Instant> expires_at_ = Instant::max();
  std::atomic<Duration> idle_ttl_;
  std::atomic<Instant> use_claimed_at_;

  // Shut while a change waits, or a stream of readers would starve it.
  std::atomic<bool> readers_shut_out_ = true;
  mutable std::shared_mutex sketch_mutex_;
  std::optional<AnySketch> sketch_;
  Position last_applied_ = 0;
  Reservation memory_;

  std::mutex turn_mutex_;
  std::list<Job> queue_;  // A list allocates nothing while it is empty.
  bool turn_taken_ = false;
  std::atomic<bool> busy_ = true;
  std::list<Job> waiting_while_busy_;
};

using ObjectPtr = std::shared_ptr<Object>;

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_OBJECT_H_
