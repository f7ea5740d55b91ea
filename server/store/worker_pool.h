#ifndef SKETCHD_SERVER_STORE_WORKER_POOL_H_
#define SKETCHD_SERVER_STORE_WORKER_POOL_H_

#include <memory>

#include "absl/functional/any_invocable.h"

namespace boost::asio {
class thread_pool;  // NOLINT(readability-identifier-naming)
}  // namespace boost::asio

namespace sketchd {

using Job = absl::AnyInvocable<void()>;

// Threads for work that is too slow for the log's thread or a network thread.
class WorkerPool {
 public:
  WorkerPool();
  // Finishes every job first.
  ~WorkerPool();

  void Post(Job job);

 private:
  std::unique_ptr<boost::asio::thread_pool> threads_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_WORKER_POOL_H_
