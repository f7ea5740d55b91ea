#ifndef SKETCHD_TESTS_BENCH_REDIS_H_
#define SKETCHD_TESTS_BENCH_REDIS_H_

#include <fmt/compile.h>
#include <hiredis/hiredis.h>
#include <sys/socket.h>
#include <unistd.h>

#include <deque>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "tests/bench/contest.h"

namespace sketchd::bench {

using Words = std::vector<std::string_view>;

// Pipelined on one connection.
class Redis {
 public:
  Redis(const std::string& address, size_t in_flight)
      : context_(
            redisConnect(address.substr(0, address.rfind(':')).c_str(),
                         std::stoi(address.substr(address.rfind(':') + 1))),
            redisFree),
        most_in_flight_(in_flight) {
    if (context_->err != 0) throw std::runtime_error(context_->errstr);
    // Replies are parsed but not built into objects, which would slow the peer.
    static redisReplyObjectFunctions check_only = {
        [](const redisReadTask* task, char* text, size_t size) -> void* {
          if (task->type != REDIS_REPLY_ERROR) return &check_only;
          throw std::runtime_error("Redis: " + std::string(text, size));
        }};
    context_->reader->fn = &check_only;
  }

  void Run(const Words& words) {
    Send(words);
    WaitUntilLeft(0);
  }

  // A figure from INFO, on a connection that builds its replies.
  uint64_t Info(const std::string& field) const {
    const std::unique_ptr<redisContext, decltype(&redisFree)> plain(
        redisConnect(context_->tcp.host, context_->tcp.port), redisFree);
    const std::unique_ptr<void, decltype(&freeReplyObject)> reply(
        redisCommand(plain.get(), "INFO"), freeReplyObject);
    const std::string info = static_cast<redisReply*>(reply.get())->str;
    return std::stoull(info.substr(info.find(field + ":") + field.size() + 1));
  }

  // Sends `start` with each call's items, each followed by `extra`.
  void Drive(const Words& start, Items items, const Words& extra = {}) {
    Words words;
    ForEachCall(items, [&](Items some) {
      words = start;
      for (const std::string_view item : some) {
        words.push_back(item);
        words.insert(words.end(), extra.begin(), extra.end());
      }
      Pipe(words);
    });
    Drain();
  }

  void Pipe(const Words& words) {
    WaitUntilLeft(most_in_flight_ - 1);
    Send(words);
  }
  void Drain() { WaitUntilLeft(0); }

 private:
  friend class AsyncRedis;

  // Formatted here because hiredis's own formatting is slower than the server.
  static fmt::memory_buffer Format(const Words& words) {
    fmt::memory_buffer command;
    fmt::format_to(fmt::appender(command), "*{}\r\n", words.size());
    for (const std::string_view word : words) {
      fmt::format_to(fmt::appender(command), FMT_COMPILE("${}\r\n{}\r\n"),
                     word.size(), word);
    }
    return command;
  }

  void Send(const Words& words) {
    const fmt::memory_buffer command = Format(words);
    redisAppendFormattedCommand(context_.get(), command.data(), command.size());
    for (int sent = 0; sent == 0;)
      Check(redisBufferWrite(context_.get(), &sent));
    ++in_flight_;
  }

  void WaitUntilLeft(size_t left) {
    for (void* reply = nullptr; in_flight_ > left; --in_flight_) {
      Check(redisGetReply(context_.get(), &reply));
    }
  }

  void Check(int result) const {
    if (result != REDIS_OK) throw std::runtime_error(context_->errstr);
  }

  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
  size_t most_in_flight_;
  size_t in_flight_ = 0;
};

// Sends without waiting for replies, which a thread of its own reads.
class AsyncRedis {
 public:
  explicit AsyncRedis(const std::string& address)
      : redis_(address, 1), reader_([this] { ReadReplies(); }) {}
  ~AsyncRedis() { shutdown(redis_.context_->fd, SHUT_RDWR); }

  void Send(const Words& words, std::function<void()> done) {
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(done));
    }
    const fmt::memory_buffer command = Redis::Format(words);
    if (write(redis_.context_->fd, command.data(), command.size()) !=
        std::ssize(command))
      throw std::runtime_error("cannot write to Redis");
  }

 private:
  void ReadReplies() {
    for (void* reply = nullptr;
         redisGetReply(redis_.context_.get(), &reply) == REDIS_OK;) {
      std::unique_lock lock(mutex_);
      const std::function<void()> done = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      done();
    }
  }

  Redis redis_;
  std::mutex mutex_;
  std::deque<std::function<void()>> waiting_;
  std::jthread reader_;
};

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_REDIS_H_
