// Lets a call that waits, without a thread, read as straight-line code.

#ifndef SKETCHD_SERVER_SERVICE_TASK_H_
#define SKETCHD_SERVER_SERVICE_TASK_H_

#include <atomic>
#include <coroutine>
#include <exception>
#include <functional>
#include <future>
#include <utility>

#include "core/base/status.h"
#include "server/store/worker_pool.h"

namespace sketchd {

// Called once, on any thread, perhaps before the call returns. Must not block.
using Done = std::move_only_function<void(absl::Status)>;

// NOLINTBEGIN(readability-identifier-naming): the language's names.

// `co_await Until(start)` gives `start` a Done, and goes on with its status on
// the thread that calls it.
template <class Start>
class Until {
 public:
  explicit Until(Start start) : start_(std::move(start)) {}

  bool await_ready() const { return false; }
  bool await_suspend(std::coroutine_handle<> waiter) {
    start_([this, waiter](absl::Status status) {
      status_ = std::move(status);
      if (one_has_ended_.exchange(true)) waiter.resume();
    });
    return !one_has_ended_.exchange(true);
  }
  absl::Status await_resume() { return std::move(status_); }

 private:
  Start start_;
  absl::Status status_;
  // Of `start_` and the Done, whichever ends last carries on.
  std::atomic<bool> one_has_ended_ = false;
};

// `co_await OnWorker(pool)` goes on there.
struct OnWorker {
  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiter) const {
    pool.Post([waiter] { waiter.resume(); });
  }
  void await_resume() const {}

  WorkerPool& pool;
};

// A coroutine that gives a status. It must be started or awaited, once. Never
// await in a branch of `?:`, since GCC evaluates the arguments either way.
class [[nodiscard]] Task {
 public:
  struct promise_type {
    // Its variables are gone before anyone hears that it is done.
    struct Ending : std::suspend_always {
      void await_suspend(std::coroutine_handle<promise_type> task) noexcept {
        Done done = std::move(task.promise().done);
        absl::Status status = std::move(task.promise().status);
        task.destroy();
        done(std::move(status));
      }
    };

    Task get_return_object() { return Task(*this); }
    std::suspend_always initial_suspend() const { return {}; }
    Ending final_suspend() const noexcept { return {}; }
    void return_value(absl::Status result) { status = std::move(result); }
    void unhandled_exception() const { std::terminate(); }

    // So that it is no aggregate, to be made from the coroutine's arguments.
    promise_type() = default;

    Done done;
    absl::Status status;
  };

  void operator()(Done done) const {
    promise_.done = std::move(done);
    std::coroutine_handle<promise_type>::from_promise(promise_).resume();
  }
  Until<Task> operator co_await() const { return Until<Task>(*this); }

 private:
  explicit Task(promise_type& promise) : promise_(promise) {}

  promise_type& promise_;
};

// NOLINTEND(readability-identifier-naming)

// Gives `start`, such as a Task, a Done, and blocks until that is called.
absl::Status WaitFor(auto start) {
  std::promise<absl::Status> promise;
  std::future<absl::Status> status = promise.get_future();
  start([promise = std::move(promise)](absl::Status result) mutable {
    promise.set_value(std::move(result));
  });
  return status.get();
}

}  // namespace sketchd

#define SKETCHD_CO_RETURN_IF_ERROR(expression)          \
  do {                                                  \
    const absl::Status& sketchd_status = (expression);  \
    if (!sketchd_status.ok()) co_return sketchd_status; \
  } while (false)

#endif  // SKETCHD_SERVER_SERVICE_TASK_H_
