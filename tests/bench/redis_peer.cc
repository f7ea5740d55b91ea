// The same sketches in Redis with RedisBloom.

#include <cmath>
#include <format>
#include <numbers>

#include "tests/bench/remote.h"

namespace sketchd::bench {

std::optional<RedisCommands> CommandsFor(const std::string& kind,
                                         const Size& size,
                                         const std::string& key) {
  const std::string other = RedisKey(1);
  const std::string capacity = std::to_string(size.capacity);
  const std::map<std::string, RedisCommands> all = {
      {"Bloom",
       {{"BF.RESERVE", key, "0.0001", capacity},
        {"BF.MADD", key},
        {"BF.MEXISTS", key}}},
      {"Count-Min",
       {{"CMS.INITBYDIM", key,
         std::format("{:.0f}", std::ceil(std::numbers::e / size.count_error)),
         "5"},
        {"CMS.INCRBY", key},
        {"CMS.QUERY", key},
        {"CMS.MERGE", other, "2", other, key},
        "1"}},
      {"Cuckoo",
       {{"CF.RESERVE", key, capacity},
        {"CF.INSERT", key, "ITEMS"},
        {"CF.MEXISTS", key}}},
      {"HyperLogLog",
       {{"PFADD", key},
        {"PFADD", key},
        {"PFCOUNT", key},
        {"PFMERGE", other, key},
        "",
        false}},
      {"Top-K",
       {{"TOPK.RESERVE", key, std::to_string(size.k),
         std::to_string(20 * size.k), "7", "0.925"},
        {"TOPK.ADD", key},
        {"TOPK.LIST", key, "WITHCOUNT"},
        {},
        "",
        false}},
      {"t-digest",
       {{"TDIGEST.CREATE", key, "COMPRESSION",
         std::to_string(size.compression)},
        {"TDIGEST.ADD", key},
        {"TDIGEST.QUANTILE", key, "0.99"},
        {"TDIGEST.MERGE", other, "1", key},
        "",
        false}}};
  const auto found = all.find(kind);
  return found == all.end() ? std::nullopt : std::optional(found->second);
}

Items ValuesAsText(const Sample& sample) {
  static std::deque<std::string> texts;
  static Words views;
  while (views.size() < sample.size())
    views.push_back(texts.emplace_back(
        std::format("{:.8g}", sample.values({views.size(), 1})[0])));
  return views;
}

std::optional<Remote> CreateInRedis(Redis& redis, const Kind& kind,
                                    const Size& size, const Sample& added,
                                    const Sample& asked) {
  const auto commands = CommandsFor(kind.name, size, RedisKey());
  if (!commands) return std::nullopt;
  redis.Run(WordsOf(commands->create));
  const auto call = [&redis](RedisCommand command, Items items,
                             std::string after_each = "") -> Call {
    if (command.empty()) return nullptr;
    const auto kept = std::make_shared<RedisCommand>(std::move(command));
    return [=, &redis, words = WordsOf(*kept), keep = kept](Range range,
                                                            Done done) {
      redis.Send(
          words,
          items.empty() ? items : items.subspan(range.first, range.count),
          after_each, std::move(done));
    };
  };
  if (!commands->merge.empty()) {
    RedisCommand create_other = commands->create;
    create_other[1] = RedisKey(1);
    redis.Run(WordsOf(create_other));
  }
  return Remote{"Redis",
                call(commands->add,
                     kind.takes_values() ? ValuesAsText(added)
                                         : added.items({0, added.size()}),
                     commands->after_each),
                call(commands->query,
                     asked.items({0, commands->asks_each ? asked.size() : 0})),
                call(commands->merge, {}),
                [&redis] { return redis.socket().BytesOf(RedisKey()); },
                [&redis] {
                  return redis.socket().Info("used_cpu_sys") +
                         redis.socket().Info("used_cpu_user");
                },
                {nullptr, [&redis](void*) {
                   redis.Run({"DEL", RedisKey(), RedisKey(1)});
                 }}};
}

}  // namespace sketchd::bench
