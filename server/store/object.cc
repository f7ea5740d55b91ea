#include "server/store/object.h"

#include <algorithm>
#include <future>
#include <utility>

namespace sketchd {

Object::Object(AnySpec spec, MemoryBudget& budget, WorkerPool& workers)
    : spec_(spec), workers_(workers), memory_(budget) {}

Object::View Object::Read() const {
  readers_shut_out_.wait(true);
  return {sketch_mutex_, sketch_};
}

void Object::Apply(Change change) {
  last_accepted_ = change.position;
  const auto make_job = [&]() -> Job {
    return [this, change = std::move(change)]() mutable {
      Make(change, LockForChange());
    };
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
  const std::future<void> finished = task.get_future();
  if (TakeTurnOrQueue([&]() -> Job { return std::move(task); })) {
    task();
    EndTurn();
  }
  finished.wait();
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
    on_worker_ = turn_taken_ = !queue_.empty();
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

std::unique_lock<std::shared_mutex> Object::LockForChange() {
  readers_shut_out_ = true;
  return std::unique_lock(sketch_mutex_);
}

void Object::Make(Change& change, std::unique_lock<std::shared_mutex> lock) {
  if (readers_shut_out_.exchange(false)) readers_shut_out_.notify_all();
  const Outcome outcome = change.apply(sketch_);
  last_applied_ = change.position;
  lock.unlock();

  const uint64_t bytes =
      outcome.result ? outcome.result->stats.bytes : sketch_->stats().bytes;
  memory_.Set(bytes + kOverheadBytes);
  {
    const std::lock_guard turn(turn_mutex_);
    fill_ = sketch_->fill();
    bytes_ = bytes;
  }
  change.done(outcome);
}

void Object::Expect(uint64_t load) {
  const std::lock_guard turn(turn_mutex_);
  expected_load_ += load;
}

void Object::Arrived(uint64_t load) {
  const std::lock_guard turn(turn_mutex_);
  expected_load_ -= load;
}

uint64_t Object::Growth() {
  std::unique_lock turn(turn_mutex_);
  const auto most = static_cast<uint64_t>(
      std::min<__uint128_t>(fill_.load + expected_load_, UINT64_MAX));
  if (most <= fill_.limit) return 0;
  const uint64_t bytes = bytes_;
  turn.unlock();
  return std::max(BytesAt(spec_, most), bytes) - bytes;
}

}  // namespace sketchd
