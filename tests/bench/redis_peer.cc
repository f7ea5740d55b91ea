// The same jobs on a running Redis with RedisBloom.

#include <unistd.h>

#include "tests/bench/redis.h"

namespace sketchd::bench {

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
