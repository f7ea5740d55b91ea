#include "server/store/object.h"

#include <future>
#include <utility>

namespace sketchd {

Object::Object(const SketchSpec& spec, MemoryBudget& budget,
               WorkerPool& workers)
    : growth_(spec, budget), workers_(workers), memory_(budget) {}

Object::View Object::Read() const {
  readers_shut_out_.wait(true);
  return {sketch_mutex_, sketch_};
}

bool Object::NeedsSlide(Instant now) const {
  return spec().window && oldest_slice_ < spec().window->LiveAt(now).first;
}

bool Object::ClaimUse(Instant now) {
  const Expiry current = expiry();
  Instant claimed = use_claimed_at_;
  return current.AfterUse(now) != current &&
         now - claimed > current.slack() / 2 &&
         use_claimed_at_.compare_exchange_strong(claimed, now);
}

void Object::WhenNotBusy(Job job) {
  {
    const std::lock_guard turn(turn_mutex_);
    if (busy_) return waiting_while_busy_.push_back(std::move(job));
  }
  job();
}

void Object::Apply(Change change) {
  last_accepted_ = change.position;
  const auto make_job = [&]() -> Job {
    return [this, change = std::move(change)]() mutable { MakeSlowly(change); };
  };
  if (!TakeTurnOrQueue(make_job)) return;

  std::unique_lock lock(sketch_mutex_, std::defer_lock);
  if (change.quick && lock.try_lock()) {
    Make(change, std::move(lock));
  } else {
    const std::lock_guard turn(turn_mutex_);
    queue_.push_front(make_job());
  }
  EndTurn();
}

void Object::WhileUnchanged(
    const std::function<void(const AnySketch&, Position)>& use) {
  // Whoever has the turn is the only one who could change the sketch.
  std::packaged_task<void()> task([&] { use(*sketch_, last_applied_); });
  std::future<void> finished = task.get_future();
  if (TakeTurnOrQueue([&]() -> Job { return std::move(task); })) {
    task();
    EndTurn();
  }
  finished.get();
}

bool Object::TakeTurnOrQueue(const std::function<Job()>& make_job) {
  const std::lock_guard turn(turn_mutex_);
  if (!std::exchange(turn_taken_, true)) return true;
  queue_.push_back(make_job());
  return false;
}

void Object::EndTurn() {
  {
    const std::lock_guard turn(turn_mutex_);
    turn_taken_ = !queue_.empty();
    if (!turn_taken_) return;
  }
  workers_.Post([self = shared_from_this()] { self->RunQueue(); });
}

// One helping at a time, so that a busy object shares the workers.
void Object::RunQueue() {
  std::list<Job> jobs;
  {
    const std::lock_guard turn(turn_mutex_);
    jobs.swap(queue_);
  }
  for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
  EndTurn();
}

void Object::MakeSlowly(Change& change) {
  if (change.on_copy && sketch_) {
    std::optional<AnySketch> copy = sketch_->Clone();
    Outcome outcome = change.apply(copy);
    // The original goes with the change, outside the lock.
    change.apply = [copy = std::move(copy), outcome = std::move(outcome)](
                       std::optional<AnySketch>& sketch) mutable {
      sketch.swap(copy);
      return outcome;
    };
  }
  busy_ = true;
  readers_shut_out_ = true;
  Make(change, std::unique_lock(sketch_mutex_));
}

void Object::Make(Change& change, std::unique_lock<std::shared_mutex> lock) {
  if (readers_shut_out_.exchange(false)) readers_shut_out_.notify_all();
  const Outcome outcome = change.apply(sketch_);
  last_applied_ = change.position;
  lock.unlock();

  const uint64_t bytes =
      outcome.result ? outcome.result->stats.bytes : sketch_->bytes();
  memory_.Set(bytes + kSketchOverheadBytes);
  growth_.Update(sketch_->fill(), bytes);
  if (spec().window) {
    const SliceRange held =
        sketch_->held().value_or(SliceRange{INT64_MAX, INT64_MAX});
    oldest_slice_ = held.first;
    newest_slice_ = held.last;
  }
  if (busy_) {
    std::unique_lock turn(turn_mutex_);
    busy_ = false;
    std::list<Job> waiting = std::exchange(waiting_while_busy_, {});
    turn.unlock();
    for (Job& job : waiting) job();
  }
  change.done(outcome);
}

}  // namespace sketchd
