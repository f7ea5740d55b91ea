// Calls of one item, where the call itself is the cost.

#include <fcntl.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <future>

#include "cli/load_calls.h"
#include "tests/bench/remote.h"
#include "tests/bench/table.h"

namespace sketchd::bench {
namespace {

constexpr size_t kCallers = 64;

double MicrosACall(const std::function<void(Range)>& call) {
  return MeasureBlocking({.per_call = 1, .time_limit = Duration(300)}, call)
             .nanos_per_item() /
         1e3;
}

// `call` gets the caller's number.
double MicrosACallFromThreads(const std::function<void(size_t, Range)>& call) {
  std::atomic<size_t> calls = 0;
  const double seconds = Seconds([&] {
    const auto end = std::chrono::steady_clock::now() + Duration(500);
    std::vector<std::jthread> callers;
    while (callers.size() < kCallers) {
      callers.emplace_back([&, caller = callers.size()] {
        while (std::chrono::steady_clock::now() < end)
          call(caller, {calls++ % 100'000, 1});
      });
    }
  });
  return 1e6 * seconds / static_cast<double>(calls);
}

// A batch of no operations.
double MicrosAnEmptyCall(const std::string& address) {
  grpc::GenericStub stub(
      grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
  grpc::CompletionQueue queue;
  const grpc::Slice nothing;
  return MicrosACall([&](Range) {
    grpc::ClientContext context;
    grpc::ByteBuffer reply;
    grpc::Status status;
    const auto call = stub.PrepareUnaryCall(
        &context, "/sketchd.v1.SketchService/Batch", {&nothing, 1}, &queue);
    call->StartCall();
    call->Finish(&reply, &status, &context);
    void* tag = nullptr;
    bool ok = false;
    if (!queue.Next(&tag, &ok) || !status.ok())
      throw std::runtime_error(status.error_message());
  });
}

// Over bytes that are already there, which is the fastest kind.
double MicrosASync() {
  const ScratchDir scratch(SKETCHD_BUILD_DIR);
  WriteFile(scratch / "file", std::string(1 << 20, 'x'));
  const int file = open((scratch / "file").c_str(), O_WRONLY | O_CLOEXEC);
  fsync(file);
  const std::string record(128, 'y');
  const double micros = MicrosACall([&](Range range) {
    if (pwrite(file, record.data(), record.size(),
               static_cast<off_t>(range.first % 8'000 * record.size())) < 0 ||
        fdatasync(file) != 0) {
      throw std::runtime_error("cannot sync");
    }
  });
  close(file);
  return micros;
}

void TimeRedisCalls(const std::string& address, const Sample& asked,
                    Table& table) {
  const std::string key = RedisKey();
  Redis redis(address);
  redis.Run({"BF.RESERVE", key, "0.0001", "1000000"});
  std::deque<RedisSocket> sockets;
  while (sockets.size() < kCallers) sockets.emplace_back(address);
  const auto send = [&](size_t caller, Range range,
                        std::string_view command = "BF.EXISTS") {
    sockets[caller].Append({command, key}, asked.items(range));
    sockets[caller].Flush();
  };
  const auto wait = [&](size_t caller) {
    while (sockets[caller].Read() == 0) {
    }
  };
  table.Add("Add", "Alone", MicrosACall([&](Range range) {
              send(0, range, "BF.ADD");
              wait(0);
            }),
            "Redis");
  table.Add("Query", "Alone", MicrosACall([&](Range range) {
              send(0, range);
              wait(0);
            }),
            "Redis");
  table.Add("Query", "64 threads",
            MicrosACallFromThreads([&](size_t caller, Range range) {
              send(caller, range);
              wait(caller);
            }),
            "Redis");
  // As redis-benchmark drives it: one thread keeps a command under way on every
  // connection.
  for (size_t caller = 0; caller < kCallers; ++caller)
    send(caller, {caller, 1});
  table.Add("Query", "64 under way, from one thread",
            MicrosACall([&](Range range) {
              wait(range.first % kCallers);
              send(range.first % kCallers, range);
            }),
            "Redis");
  redis.Run({"DEL", key});
}

}  // namespace

void RunSmallCalls(Workload& workload) {
  Table table("One item, µs a call");
  const Sample asked(cli::KeyShape::kUrl, Load().items);
  const OurServer server;
  const auto filter =
      server.client.Create<client::BloomFilter>("filter", {}).value();
  const auto query = [&](Range range) {
    Check(filter.Contains(asked.items(range)[0]));
  };
  const auto add = [&](Range range) {
    Check(filter.Add(asked.items(range)[0]));
  };
  for (int round = 0; round < workload.settings().rounds; ++round) {
    table.Add("Query", "Alone", MicrosACall(query));
    table.Add(
        "Query", "64 threads",
        MicrosACallFromThreads([&](size_t, Range range) { query(range); }));
    table.Add("Query", "64 under way, from one thread",
              Measure({.per_call = 1, .time_limit = Duration(300)},
                      cli::QueriesOf(filter, asked))
                      .nanos_per_item() /
                  1e3);
    table.Add("Add", "Alone", MicrosACall(add));
    table.Add("Add", "64 threads",
              MicrosACallFromThreads([&](size_t, Range range) { add(range); }));
    table.Add("An empty unary gRPC call", "Alone",
              MicrosAnEmptyCall(server.process.address()));
    table.Add("fdatasync", "Alone", MicrosASync());
    if (!workload.settings().redis.empty())
      TimeRedisCalls(workload.settings().redis, asked, table);
  }
  table.Print();
}

}  // namespace sketchd::bench
