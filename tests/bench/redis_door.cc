// Redis's own benchmark program, against Redis and against our door.

#include <ranges>

#include "absl/strings/str_split.h"
#include "tests/bench/redis.h"
#include "tests/bench/remote.h"
#include "tests/bench/table.h"

namespace sketchd::bench {
namespace {

// One command, after `create` unless that is empty. Neither names the key.
struct DoorJob {
  std::string row;
  RedisCommand create;
  RedisCommand command;
};

struct DoorLoad {
  std::string column;
  int connections = 50;
  int pipeline = 1;
  size_t commands = 0;
  size_t items = 1;
};

struct DoorSide {
  std::string name;
  std::string address;
  std::function<double()> cpu_seconds;
};

// redis-benchmark puts a new number in each.
constexpr char kRandomItem[] = "item:__rand_int__";

void RunOn(const DoorSide& side, RedisCommand command) {
  command.insert(command.begin() + 1, RedisKey());
  Redis(side.address).Run(WordsOf(command));
}

// Gives the microseconds a command, and the 99th percentile in milliseconds.
std::pair<double, double> Hammer(const DoorSide& side,
                                 const RedisCommand& command,
                                 const DoorLoad& load) {
  std::vector<std::string> arguments =
      absl::StrSplit(std::format("redis-benchmark -u redis://{} -c {} -P {} -n "
                                 "{} -r 20000000 --csv {} {}",
                                 side.address, load.connections, load.pipeline,
                                 load.commands, command[0], RedisKey()),
                     ' ');
  for (size_t item = 0; item < load.items; ++item)
    arguments.append_range(command | std::views::drop(1));
  const Exit exit = RunProgram("/usr/bin/env", arguments);
  const std::vector<std::string> cells = absl::StrSplit(
      exit.out.substr(exit.out.rfind("\"" + command[0]) + 1), "\",\"");
  if (exit.code != 0 || cells.size() != 8)
    throw std::runtime_error("redis-benchmark: " + exit.err);
  return {1e6 / std::stod(cells[1]), std::stod(cells[6])};
}

class DoorTables {
 public:
  DoorTables(const std::string& title, int rounds)
      : rounds_(rounds),
        time_(title + ", µs a command"),
        cpu_("Their server CPU, µs a command"),
        tail_("Their p99 latency, ms") {}
  ~DoorTables() {
    for (const Table* table : {&time_, &cpu_, &tail_}) table->Print();
  }

  void Measure(std::span<const DoorSide> sides, const DoorJob& job,
               const DoorLoad& load) {
    for (int round = 0; round < rounds_; ++round) {
      for (const DoorSide& side : sides) {
        const double before = side.cpu_seconds();
        const auto [micros, p99] = Hammer(side, job.command, load);
        time_.Add(job.row, load.column, micros, side.name);
        cpu_.Add(job.row, load.column,
                 (side.cpu_seconds() - before) * 1e6 / load.commands,
                 side.name);
        tail_.Add(job.row, load.column, p99, side.name);
      }
    }
  }

 private:
  const int rounds_;
  Table time_;
  Table cpu_;
  Table tail_;
};

DoorSide RedisSide(const std::string& address) {
  return {"Redis", address, [address] {
            const RedisSocket socket(address);
            return socket.Info("used_cpu_sys") + socket.Info("used_cpu_user");
          }};
}

}  // namespace

void RunRedisDoor(Workload& workload) {
  const Settings& settings = workload.settings();
  const OurServer server{
      ServerProcess({"--redis", "127.0.0.1:0"}, SKETCHD_BUILD_DIR)};
  const std::string log = server.process.log();
  const size_t door = log.find("127.0.0.1", log.find("Redis's protocol"));
  const DoorSide ours{kOurs, log.substr(door, log.find('\n', door) - door),
                      [&] { return server.CpuSeconds(); }};
  const auto beside = [&](const std::string& redis) {
    return redis.empty() ? std::vector{ours}
                         : std::vector{ours, RedisSide(redis)};
  };

  const RedisCommand bloom = {"BF.RESERVE", "0.0001", "10000000"};
  const RedisCommand cuckoo = {"CF.RESERVE", "10000000"};
  const RedisCommand counts = {"CMS.INITBYDIM", "271829", "5"};
  const RedisCommand top = {"TOPK.RESERVE", "100", "2000", "7", "0.925"};
  const std::vector<DoorLoad> pipelines = {
      {"No pipeline", 50, 1, 40'000},
      {"Pipelines of 16", 50, 16, 400'000},
      {"Pipelines of 100", 50, 100, 1'000'000}};
  const auto is_wanted = [&](std::string_view command) {
    return settings.kinds.empty() || settings.kinds.contains(command);
  };
  // A job without `create` goes on with the sketch of the one before it.
  const auto run = [&](DoorTables& tables, std::span<const DoorSide> sides,
                       std::initializer_list<DoorJob> jobs,
                       std::span<const DoorLoad> loads) {
    for (const DoorJob& job : jobs) {
      if (!is_wanted(job.command[0])) continue;
      for (const DoorSide& side : sides) {
        if (!job.create.empty()) RunOn(side, {"DEL"}), RunOn(side, job.create);
      }
      for (const DoorLoad& load : loads) tables.Measure(sides, job, load);
    }
  };

  const std::vector<DoorSide> sides = beside(settings.redis);
  {
    DoorTables tables("One item", settings.rounds);
    run(tables, sides,
        {{"`BF.ADD`", bloom, {"BF.ADD", kRandomItem}},
         {"`BF.EXISTS`", {}, {"BF.EXISTS", kRandomItem}},
         {"`CF.ADD`", cuckoo, {"CF.ADD", kRandomItem}},
         {"`CF.EXISTS`", {}, {"CF.EXISTS", kRandomItem}},
         {"`CMS.INCRBY`", counts, {"CMS.INCRBY", kRandomItem, "1"}},
         {"`CMS.QUERY`", {}, {"CMS.QUERY", kRandomItem}},
         {"`TOPK.ADD`", top, {"TOPK.ADD", kRandomItem}},
         {"`TOPK.QUERY`", {}, {"TOPK.QUERY", kRandomItem}},
         {"`TDIGEST.ADD`", {"TDIGEST.CREATE"}, {"TDIGEST.ADD", "__rand_int__"}},
         {"`PFADD`", {"PFADD"}, {"PFADD", kRandomItem}}},
        pipelines);
    // 14 million draws from 20 million numbers give 10 million different ones.
    for (const DoorSide& side : sides) {
      if (!is_wanted("BF.ADD")) break;
      RunOn(side, {"DEL"});
      Hammer(side, {"BF.MADD", kRandomItem},
             {.connections = 8, .commands = 14'000, .items = 1'000});
    }
    run(tables, sides,
        {{"`BF.EXISTS`, grown", {}, {"BF.EXISTS", kRandomItem}},
         {"`BF.ADD`, grown", {}, {"BF.ADD", kRandomItem}}},
        pipelines);
  }
  {
    DoorTables tables("1,000 items", settings.rounds);
    run(tables, sides,
        {{"`BF.MADD`", bloom, {"BF.MADD", kRandomItem}},
         {"`BF.MEXISTS`", {}, {"BF.MEXISTS", kRandomItem}},
         {"`CMS.INCRBY`", counts, {"CMS.INCRBY", kRandomItem, "1"}},
         {"`CMS.QUERY`", {}, {"CMS.QUERY", kRandomItem}}},
        {{{"50 connections", 50, 1, 2'000, 1'000}}});
  }
  DoorTables tables("Beside a Redis that syncs", settings.rounds);
  run(tables, beside(settings.synced_redis),
      {{"`BF.ADD`", bloom, {"BF.ADD", kRandomItem}}},
      {{{"One connection", 1, 1, 3'000},
        pipelines[0],
        pipelines[1],
        pipelines[2]}});
  for (const std::string& redis : {settings.redis, settings.synced_redis}) {
    if (!redis.empty()) RunOn(RedisSide(redis), {"DEL"});
  }
}

}  // namespace sketchd::bench
