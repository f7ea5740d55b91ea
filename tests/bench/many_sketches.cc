// How the server scales with the number of small sketches.

#include <format>
#include <future>
#include <print>

#include "client/client.h"
#include "tests/bench/remote.h"
#include "tests/bench/table.h"
#include "tests/support/process.h"

namespace sketchd::bench {
namespace {

// HyperLogLogs of ten items each, named like "visitors:page-123456".
void CreateSmall(const client::Client& client, const std::string& prefix,
                 size_t count, const v1::Expiry& expiry) {
  constexpr size_t kPerBatch = 500;
  for (size_t first = 0; first < count; first += kPerBatch) {
    v1::BatchRequest batch;
    for (size_t i = first; i < first + kPerBatch; ++i) {
      v1::AddRequest& add = *batch.add_operations()->mutable_add();
      add.set_name(std::format("{}:page-{:06}", prefix, i));
      add.mutable_create()->mutable_hll();
      *add.mutable_expiry() = expiry;
      for (size_t item = 0; item < 10; ++item)
        add.mutable_items()->add_texts(std::to_string(i + item));
    }
    const auto response =
        client.Call<v1::BatchResponse>(std::move(batch)).value();
    if (!response.results().rbegin()->has_add())
      throw std::runtime_error(response.results().rbegin()->DebugString());
  }
}

// The slowest of the adds and queries on another sketch while `work` runs.
double SlowestMillis(const client::Client& client,
                     const std::function<void()>& work) {
  const auto other =
      client.Create<client::BloomFilter>("other", {.capacity = 100}).value();
  const auto working = std::async(std::launch::async, work);
  double slowest = 0;
  while (working.wait_for(Duration(1)) != std::future_status::ready) {
    slowest = std::max({slowest, Seconds([&] { Check(other.Add("x")); }),
                        Seconds([&] { Check(other.Contains("x")); })});
  }
  return 1e3 * slowest;
}

void TimeMany(size_t count) {
  ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address(), std::chrono::minutes(10));
  // So that what a server allocates on first use is not counted.
  CreateSmall(client, "warm", 2'000, {});
  const uint64_t empty = server.ResidentBytes();
  const auto bytes_each = [&] {
    return (server.ResidentBytes() - empty) / count;
  };
  const auto restart = [&](int signal) {
    server.Stop(signal);
    return Seconds([&] { server.Start(); });
  };

  const double create =
      Seconds([&] { CreateSmall(client, "visitors", count, {}); });
  const uint64_t created_bytes = bytes_each();
  const double list = Seconds([&] { Check(client.List()); });
  const double from_log = restart(SIGKILL);
  double snapshot = 0;
  const double stall = SlowestMillis(client, [&] {
    snapshot = Seconds([&] {
      Check(client.Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
    });
  });
  const double from_snapshot = restart(SIGKILL);
  std::println(
      "{} sketches: create {:.2f} s, list {:.2f} s, restart from the log "
      "{:.2f} s, snapshot {:.2f} s (slowest call meanwhile {:.0f} ms), restart "
      "from it {:.2f} s\n"
      "  resident bytes each: {} when created, {} after the restart",
      count, create, list, from_log, snapshot, stall, from_snapshot,
      created_bytes, bytes_each());
}

void TimeExpiry(size_t count) {
  const ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address());
  const Instant end =
      std::chrono::floor<Duration>(std::chrono::system_clock::now()) +
      std::chrono::seconds(8);
  CreateSmall(client, "visitors", count, client::ExpireAt(end));
  std::this_thread::sleep_until(end);
  const auto wait = [&] {
    while (
        client.Call<v1::GetStatusResponse>(v1::GetStatusRequest())->sketches() >
        1)
      std::this_thread::sleep_for(Duration(20));
  };
  double freed = 0;
  const double stall = SlowestMillis(client, [&] { freed = Seconds(wait); });
  std::println(
      "{} expiring at once: freed in {:.2f} s, slowest call meanwhile {:.1f} "
      "ms",
      count, freed, stall);
}

}  // namespace

void RunManySketches(Workload& /*workload*/) {
  TimeMany(100'000);
  TimeMany(1'000'000);
  TimeExpiry(200'000);
}

void RunGroups(Workload& workload) {
  constexpr size_t kSketches = 10'000;
  const ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address());
  for (size_t i = 0; i < kSketches; ++i) {
    std::vector<double> values;
    std::vector<std::string> items;
    for (size_t j = 0; j < 100; ++j) {
      values.push_back(static_cast<double>(1 + Mix(i * 100 + j) % 1'000));
      items.push_back(std::to_string(Mix(i * 100 + j)));
    }
    const std::string name = std::format("{}:{}", i % 100, i);
    Check(client.Create<client::Histogram>("histogram:" + name, {})
              ->AddMany(values));
    Check(
        client.Create<client::TDigest>("tdigest:" + name, {})->AddMany(values));
    Check(
        client.Create<client::HyperLogLog>("hll:" + name, {})->AddMany(items));
  }
  Table table("ms for 10,000 sketches of 100 items");
  for (int round = 0; round < workload.settings().rounds; ++round) {
    for (const auto& [column, grouping] :
         {std::pair("Each", client::Grouping()), {"100 groups", {2}}}) {
      for (const std::string kind : {"histogram", "tdigest"}) {
        const auto all =
            client.UnionOf<client::Histogram>({.prefix = kind + ":"}).value();
        table.Add(kind, column,
                  1e3 * Seconds([&] {
                    Check(all.DescribeByGroup({{0.99}}, grouping));
                  }));
      }
      const auto all =
          client.UnionOf<client::HyperLogLog>({.prefix = "hll:"}).value();
      table.Add("hll", column,
                1e3 * Seconds([&] { Check(all.DistinctByGroup(grouping)); }));
    }
  }
  table.Print();
}

}  // namespace sketchd::bench
