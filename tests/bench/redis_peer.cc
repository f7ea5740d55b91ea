// The same jobs on a running Redis with RedisBloom, pipelined on one
// connection.

#include <fmt/compile.h>
#include <hiredis/hiredis.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

#include "tests/bench/contest.h"

namespace sketchd::bench {
namespace {

using Words = std::vector<std::string_view>;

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

  // Sends `start` with each call's items, each followed by `extra`.
  void Drive(const Words& start, Items items, const Words& extra = {}) {
    Words words;
    ForEachCall(items, [&](Items some) {
      words = start;
      for (const std::string_view item : some) {
        words.push_back(item);
        words.insert(words.end(), extra.begin(), extra.end());
      }
      WaitUntilLeft(most_in_flight_ - 1);
      Send(words);
    });
    WaitUntilLeft(0);
  }

 private:
  // Formatted here because hiredis's own formatting is slower than the server.
  void Send(const Words& words) {
    fmt::memory_buffer command;
    fmt::format_to(fmt::appender(command), "*{}\r\n", words.size());
    for (const std::string_view word : words) {
      fmt::format_to(fmt::appender(command), FMT_COMPILE("${}\r\n{}\r\n"),
                     word.size(), word);
    }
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

}  // namespace

void RunRedis(const std::string& address, const Workload& workload,
              Contest& contest) {
  Redis redis(address, workload.in_flight);
  const std::string key = fmt::format("sketchd-bench:{}", getpid());
  const size_t count = workload.present.size();
  const auto time = [&](const std::string& job, std::string_view command,
                        Items items, const Words& extra = {},
                        const Words& options = {}) {
    Words start = {command, key};
    start.insert(start.end(), options.begin(), options.end());
    contest.Time(job, "Redis", count,
                 [&] { redis.Drive(start, items, extra); });
  };

  redis.Run({"BF.RESERVE", key, "0.0001", std::to_string(count)});
  time("Bloom add", "BF.MADD", workload.present);
  time("Bloom query, present", "BF.MEXISTS", workload.present);
  time("Bloom query, absent", "BF.MEXISTS", workload.absent);
  redis.Run({"DEL", key});

  redis.Run({"CMS.INITBYDIM", key, "271829", "5"});
  time("Count-Min add", "CMS.INCRBY", workload.present, {"1"});
  time("Count-Min query", "CMS.QUERY", workload.present);
  redis.Run({"DEL", key});

  time("HyperLogLog add", "PFADD", workload.present);
  redis.Run({"DEL", key});

  redis.Run({"CF.RESERVE", key, std::to_string(count)});
  time("Cuckoo add", "CF.INSERT", workload.present, {}, {"ITEMS"});
  time("Cuckoo query", "CF.MEXISTS", workload.present);
  redis.Run({"DEL", key});

  redis.Run({"TOPK.RESERVE", key, "100", "2000", "7", "0.925"});
  time("Top-K add", "TOPK.ADD", workload.present);
  redis.Run({"DEL", key});

  std::vector<std::string> numbers;
  numbers.reserve(count);
  for (const double value : workload.values)
    numbers.push_back(fmt::format("{:.8g}", value));
  redis.Run({"TDIGEST.CREATE", key});
  time("t-digest add", "TDIGEST.ADD", Words(numbers.begin(), numbers.end()));
  redis.Run({"DEL", key});
}

}  // namespace sketchd::bench
