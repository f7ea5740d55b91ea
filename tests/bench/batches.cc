// Operations of one item from a generated stub: in batches, beside Redis's
// pipelines, and as unary calls.

#include <grpcpp/grpcpp.h>

#include <format>

#include "cli/load_calls.h"
#include "proto/wire/spec.h"
#include "sketchd/v1/admin_service.grpc.pb.h"
#include "tests/bench/remote.h"
#include "tests/bench/table.h"

namespace sketchd::bench {
namespace {

constexpr size_t kBatchSize = 1'000;
constexpr size_t kOperations = 200 * kBatchSize;

struct Layout {
  std::string name;
  size_t sketches;
  size_t in_flight;
};

enum class Blend { kAdds, kQueries, kAlternating };

// What both servers are given for one cell.
struct Plan {
  bool IsAdd(size_t i) const {
    return blend == Blend::kAdds ||
           (blend == Blend::kAlternating && i % 2 == 0);
  }
  // So that no add is a repeat.
  Range ItemAt(size_t i) const {
    return {blend == Blend::kAlternating ? kOperations + i : i, 1};
  }
  size_t SketchAt(size_t i) const { return Reduce(Mix(i), layout.sketches); }
  Load load() const {
    return {.items = kOperations,
            .per_call = kBatchSize,
            .in_flight = layout.in_flight};
  }

  const Kind& kind;
  const Layout& layout;
  const Sample& added;
  const Sample& asked;
  Blend blend;
};

void FillOperation(const Plan& plan, size_t i, v1::Operation& operation) {
  const std::string name = RedisKey(plan.SketchAt(i));
  if (!plan.IsAdd(i)) {
    v1::QueryRequest& query = *operation.mutable_query();
    query.add_names(name);
    (query.*cli::ItemQuestionFor(plan.kind.spec))()->add_texts()->assign(
        plan.asked.items(plan.ItemAt(i))[0]);
    return;
  }
  v1::AddRequest& add = *operation.mutable_add();
  add.set_name(name);
  plan.kind.takes_values()
      ? add.add_values(plan.added.values(plan.ItemAt(i))[0])
      : void(add.mutable_items()->add_texts()->assign(
            plan.added.items(plan.ItemAt(i))[0]));
}

void CheckResults(const v1::BatchResponse& response) {
  for (const v1::OperationResult& result : response.results()) {
    if (result.has_failure())
      throw std::runtime_error(result.failure().message());
  }
}

// Creates the sketches, or with no spec deletes them.
void SetUp(const OurServer& server, const Layout& layout,
           const SketchSpec* spec) {
  v1::BatchRequest request;
  for (size_t i = 0; i < layout.sketches; ++i) {
    v1::Operation& operation = *request.add_operations();
    if (spec)
      *operation.mutable_create()->mutable_spec() = wire::WriteSpec(*spec);
    (spec ? operation.mutable_create()->mutable_name()
          : operation.mutable_delete_()->mutable_name())
        ->assign(RedisKey(i));
  }
  CheckResults(server.client.Call<v1::BatchResponse>(request).value());
}

// Both give the nanoseconds of an operation, and those of the server's CPU.
std::pair<double, double> TimeBatches(const OurServer& server,
                                      v1::SketchService::Stub& stub,
                                      const Plan& plan) {
  google::protobuf::Arena arena;
  std::vector<v1::BatchRequest*> requests;
  for (size_t i = 0; i < kOperations; ++i) {
    if (i % kBatchSize == 0)
      requests.push_back(
          google::protobuf::Arena::CreateMessage<v1::BatchRequest>(&arena));
    FillOperation(plan, i, *requests.back()->add_operations());
  }
  const double before = server.CpuSeconds();
  const Measured measured = Measure(plan.load(), [&](Range range, Done done) {
    StartUnary<v1::BatchResponse>(
        [&](auto* context, auto* response, auto then) {
          stub.async()->Batch(context, requests[range.first / kBatchSize],
                              response,
                              [response, then](const grpc::Status& status) {
                                CheckResults(*response);
                                then(status);
                              });
        },
        std::move(done));
  });
  return {measured.nanos_per_item(),
          1e9 * (server.CpuSeconds() - before) / kOperations};
}

std::pair<double, double> TimePipelines(
    Redis& redis, const std::vector<RedisCommands>& commands,
    const Plan& plan) {
  // The commands for a single item are the faster ones.
  const auto for_one = [](const RedisCommand& command) -> Words {
    static const std::map<std::string, std::string> names = {
        {"BF.MADD", "BF.ADD"},
        {"BF.MEXISTS", "BF.EXISTS"},
        {"CF.INSERT", "CF.ADD"},
        {"CF.MEXISTS", "CF.EXISTS"}};
    return {names.contains(command[0]) ? names.at(command[0]) : command[0],
            command[1]};
  };
  std::vector<Words> adds;
  std::vector<Words> queries;
  for (const RedisCommands& one : commands) {
    adds.push_back(for_one(one.add));
    queries.push_back(for_one(one.query));
  }
  const Items added = plan.kind.takes_values()
                          ? ValuesAsText(plan.added)
                          : plan.added.items({0, plan.added.size()});
  const auto cpu_seconds = [&] {
    return redis.socket().Info("used_cpu_sys") +
           redis.socket().Info("used_cpu_user");
  };
  const double before = cpu_seconds();
  const Measured measured = Measure(plan.load(), [&](Range range, Done done) {
    const auto append = [&](RedisSocket& socket) {
      for (size_t i = range.first; i < range.first + range.count; ++i) {
        plan.IsAdd(i) ? socket.Append(adds[plan.SketchAt(i)],
                                      added.subspan(plan.ItemAt(i).first, 1),
                                      commands[0].after_each)
                      : socket.Append(queries[plan.SketchAt(i)],
                                      plan.asked.items(plan.ItemAt(i)));
      }
    };
    redis.SendPipeline(range.count, append, std::move(done));
  });
  return {measured.nanos_per_item(),
          1e9 * (cpu_seconds() - before) / kOperations};
}

std::shared_ptr<grpc::Channel> OwnConnection(const OurServer& server) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(
      server.process.address(), grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

void RunBatches(Workload& workload) {
  Table wall("Batches of 1,000, ns an operation");
  Table cpu("Their server CPU, ns an operation");
  const Sample added(cli::KeyShape::kUrl, 2 * kOperations);
  const Sample asked(cli::KeyShape::kUrl, 2 * kOperations, Sample::kToAsk);
  const OurServer server;
  v1::SketchService::Stub stub(OwnConnection(server));
  std::optional<Redis> redis;
  if (!workload.settings().redis.empty())
    redis.emplace(workload.settings().redis);

  const auto run = [&](const Layout& layout, const Kind& kind,
                       const Size& size) {
    std::vector<RedisCommands> commands;
    for (size_t i = 0; redis && i < layout.sketches; ++i) {
      if (const auto one = CommandsFor(kind.name, size, RedisKey(i)))
        redis->Run(WordsOf(commands.emplace_back(*one).create));
    }
    SetUp(server, layout, &kind.spec);
    for (const auto& [job, blend] : {std::pair{" add", Blend::kAdds},
                                     {" query", Blend::kQueries},
                                     {" in turns", Blend::kAlternating}}) {
      if (blend != Blend::kAdds && !cli::ItemQuestionFor(kind.spec)) break;
      const Plan plan{kind, layout, added, asked, blend};
      const auto note = [&](std::pair<double, double> nanos, const char* who) {
        wall.Add(kind.name + job, layout.name, nanos.first, who);
        cpu.Add(kind.name + job, layout.name, nanos.second, who);
      };
      note(TimeBatches(server, stub, plan), kOurs);
      if (!commands.empty())
        note(TimePipelines(*redis, commands, plan), "Redis");
    }
    SetUp(server, layout, nullptr);
    Words deletion = {"DEL"};
    for (const RedisCommands& one : commands) deletion.push_back(one.create[1]);
    if (!commands.empty()) redis->Run(deletion);
  };
  for (int round = 0; round < workload.settings().rounds; ++round) {
    for (const Layout& layout :
         {Layout{"One sketch", 1, 4},
          Layout{"One sketch, one batch at a time", 1, 1},
          Layout{"10,000 sketches", 10'000, 4}}) {
      if (!layout.name.starts_with(workload.settings().cases)) continue;
      const Size size = layout.sketches == 1
                            ? workload.Usual().size
                            : Size{1'000, 0.01, 0.02, 10, 100, 0.05};
      for (const Kind& kind : workload.Kinds(size)) {
        if (kind.name != "LSH") run(layout, kind, size);
      }
    }
  }
  wall.Print();
  cpu.Print();
}

void RunUnaryCalls(Workload& workload) {
  constexpr size_t kConnections = 50;
  Table table("Unary calls from 50 connections");
  const Sample sample(cli::KeyShape::kUrl, kOperations);
  const OurServer server;
  Check(server.client.Create<client::BloomFilter>("filter", {}));
  std::deque<v1::SketchService::Stub> stubs;
  std::deque<v1::AdminService::Stub> admins;
  while (stubs.size() < kConnections) {
    const auto channel = OwnConnection(server);
    stubs.emplace_back(channel);
    admins.emplace_back(channel);
  }
  const auto time = [&]<class Response>(const std::string& row, Response,
                                        auto start) {
    const double before = server.CpuSeconds();
    const Measured measured =
        Measure({.items = kOperations,
                 .per_call = 1,
                 .in_flight = kConnections,
                 .time_limit = Duration(500)},
                [&](Range range, Done done) {
                  StartUnary<Response>(
                      std::bind_front(start, range.first % kConnections,
                                      sample.items(range)[0]),
                      std::move(done));
                });
    table.Add(row, "Server CPU, µs",
              1e6 * (server.CpuSeconds() - before) /
                  static_cast<double>(measured.items));
    table.Add(row, "µs a call", measured.nanos_per_item() / 1e3);
  };
  for (int round = 0; round < workload.settings().rounds; ++round) {
    time("`Locate`, which does nothing", v1::LocateResponse(),
         [&](size_t stub, std::string_view, auto* context, auto* response,
             auto then) {
           admins[stub].async()->Locate(
               context, &v1::LocateRequest::default_instance(), response, then);
         });
    time("Add", v1::AddResponse(),
         [&](size_t stub, std::string_view item, auto* context, auto* response,
             auto then) {
           v1::AddRequest request;
           request.set_name("filter");
           request.mutable_items()->add_texts()->assign(item);
           stubs[stub].async()->Add(context, &request, response, then);
         });
    time("Query", v1::QueryResponse(),
         [&](size_t stub, std::string_view item, auto* context, auto* response,
             auto then) {
           v1::QueryRequest request;
           request.add_names("filter");
           request.mutable_contains()->add_texts()->assign(item);
           stubs[stub].async()->Query(context, &request, response, then);
         });
  }
  table.Print();
}

}  // namespace sketchd::bench
