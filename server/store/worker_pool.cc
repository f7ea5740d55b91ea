#include "server/store/worker_pool.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <thread>
#include <utility>

namespace sketchd {

// More threads than a small machine has cores, since jobs also wait.
WorkerPool::WorkerPool()
    : threads_(std::make_unique<boost::asio::thread_pool>(
          std::max(8U, std::thread::hardware_concurrency()))) {}

WorkerPool::~WorkerPool() { threads_->join(); }

void WorkerPool::Post(Job job) { boost::asio::post(*threads_, std::move(job)); }

}  // namespace sketchd
