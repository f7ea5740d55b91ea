// The other ways in: a generated stub's unary calls, as from Python or Go, and
// sketchctl.

#include <grpcpp/grpcpp.h>

#include <format>
#include <fstream>

#include "cli/load_calls.h"
#include "proto/wire/grpc_bytes.h"
#include "proto/wire/items.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"
#include "tests/bench/remote.h"
#include "tests/bench/table.h"

namespace sketchd::bench {
namespace {

void FillItems(Items items, bool packed, v1::Items& message) {
  message.Clear();
  if (packed) return wire::WritePacked(items, message);
  for (const std::string_view item : items) message.add_texts()->assign(item);
}

// Both reuse their request, as a careful caller would.
Call StubAdds(v1::SketchService::Stub& stub, const Sample& sample,
              bool packed) {
  return [&, packed](Range range, Done done) {
    thread_local v1::AddRequest request;
    request.set_name(OurServer::kName);
    FillItems(sample.items(range), packed, *request.mutable_items());
    StartUnary<v1::AddResponse>(
        [&](auto* context, auto* response, auto then) {
          stub.async()->Add(context, &request, response, then);
        },
        std::move(done));
  };
}

Call StubQueries(v1::SketchService::Stub& stub, const Sample& sample,
                 bool packed, client::Handle::ItemQuestion question) {
  return [&, packed, question](Range range, Done done) {
    thread_local v1::QueryRequest request;
    if (request.names().empty()) request.add_names(OurServer::kName);
    FillItems(sample.items(range), packed, *(request.*question)());
    StartUnary<v1::QueryResponse>(
        [&](auto* context, auto* response, auto then) {
          stub.async()->Query(context, &request, response, then);
        },
        std::move(done));
  };
}

void WriteLines(const std::string& path, const auto& lines) {
  std::string text;
  for (const auto& line : lines) text += std::format("{}\n", line);
  WriteFile(path, text);
}

}  // namespace

void RunInterfaces(Workload& workload) {
  Table wall("ns an item");
  const Case one = workload.Usual();
  const Sample& added = workload.ToAdd(one);
  const Sample& asked = workload.ToAsk(one);
  const OurServer server;
  v1::SketchService::Stub stub(grpc::CreateChannel(
      server.process.address(), grpc::InsecureChannelCredentials()));
  const ScratchDir scratch;
  WriteLines(scratch / "items", added.items({0, added.size()}));
  WriteLines(scratch / "values", added.values({0, added.size()}));

  for (int round = 0; round < workload.settings().rounds; ++round) {
    for (const Kind& kind : workload.Kinds(one.size)) {
      if (kind.name == "LSH") continue;
      const bool takes_values = kind.takes_values();
      const auto question = cli::ItemQuestionFor(kind.spec);
      for (const bool packed : {true, false}) {
        if (takes_values) break;
        const Remote remote = server.Create(kind, added, asked);
        const auto time = [&](const std::string& job, const Call& call) {
          const std::string form = packed ? "Stub, `packed`" : "Stub, `texts`";
          const double before = remote.cpu_seconds();
          const Measured measured = Measure(
              {.items = added.size(), .time_limit = Duration(300)}, call);
          wall.Add(job, form, measured.nanos_per_item());
          wall.Add(job, form + ", server CPU",
                   1e9 * (remote.cpu_seconds() - before) /
                       static_cast<double>(measured.items));
        };
        time(kind.name + " add", StubAdds(stub, added, packed));
        if (question)
          time(kind.name + " query",
               StubQueries(stub, asked, packed, question));
      }

      const auto time_file = [&](const std::string& job,
                                 const std::string& command) {
        const double seconds = Seconds([&] {
          const Exit exit = RunProgram(
              "sketchctl",
              {"--server", server.process.address(), command, OurServer::kName,
               "--file", scratch / (takes_values ? "values" : "items")},
              "", Output::kDiscard);
          if (exit.code != 0) throw std::runtime_error(exit.err);
        });
        wall.Add(job, "`sketchctl --file`",
                 1e9 * seconds / static_cast<double>(added.size()));
      };
      wall.Add(kind.name + " add", "C++ client",
               Measure({.items = added.size()},
                       server.Create(kind, added, asked).add)
                   .nanos_per_item());
      const Remote remote = server.Create(kind, added, asked);
      time_file(kind.name + " add", "add");
      if (!question) continue;
      wall.Add(kind.name + " query", "C++ client",
               Measure({.items = added.size()}, remote.query).nanos_per_item());
      time_file(kind.name + " query",
                kind.name == "Count-Min" ? "count" : "contains");
    }
  }
  wall.Print();
}

}  // namespace sketchd::bench
