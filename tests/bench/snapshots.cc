// What a snapshot costs the calls that go on meanwhile, beside Redis's BGSAVE.

#include <atomic>
#include <future>
#include <latch>

#include "client/client.h"
#include "tests/bench/drive.h"
#include "tests/bench/measure.h"
#include "tests/bench/redis.h"
#include "tests/support/keys.h"
#include "tests/support/process.h"

namespace sketchd::bench {
namespace {

constexpr size_t kFilters = 80;
constexpr uint64_t kFilterCapacity = 10'000'000;  // 25 MB at 1e-4.
constexpr size_t kAddsPerCall = 250;
constexpr std::chrono::microseconds kCallEvery{250};

Items CallOf(Items keys, size_t number) {
  return keys.subspan(number * kAddsPerCall % keys.size(), kAddsPerCall);
}

void PrintRow(std::string_view what, double seconds, Latencies latencies,
              uint64_t before, uint64_t added) {
  fmt::print("{:<34}{:>8.1f}{:>9.2f}{:>9.2f}{:>9.2f}{:>9.1f}%\n", what, seconds,
             latencies.Millis(0.5), latencies.Millis(0.99),
             latencies.Millis(0.999),
             100 * static_cast<double>(added) / static_cast<double>(before));
}

// Makes `call(number, done)` at a steady rate, however late the replies are,
// for as long as `work` takes.
Latencies UnderLoad(auto call, const std::function<void()>& work) {
  Latencies latencies;
  std::atomic<size_t> under_way = 0;
  {
    const std::jthread load([&](const std::stop_token& stop) {
      size_t number = 0;
      for (Moment due = Clock::now(); !stop.stop_requested();
           due += kCallEvery) {
        std::this_thread::sleep_until(due);
        ++under_way;
        call(number++, [&, due](const auto& reply) {
          Check(reply);
          latencies.Add(Clock::now() - due);
          --under_way;
        });
      }
    });
    work();
  }
  while (under_way > 0) std::this_thread::yield();
  return latencies;
}

void TimeOurs(std::string_view what, size_t count, bool queries, Items keys) {
  const ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address(), std::chrono::minutes(10));
  std::vector<client::BloomFilter> filters;
  for (size_t i = 0; i < count; ++i) {
    filters.push_back(
        client
            .Create<client::BloomFilter>(std::to_string(i),
                                         {kFilters * kFilterCapacity / count})
            .value());
    Check(filters.back().AddMany(
        keys.subspan(keys.size() / count * i, keys.size() / count)));
  }
  const auto call = [&](size_t number, auto done) {
    const client::BloomFilter& filter = filters[number % count];
    queries ? filter.ContainsMany(CallOf(keys, number + 1), done)
            : filter.AddMany(CallOf(keys, number + 1), done);
  };
  const auto run = [&](const std::string& row,
                       const std::function<void()>& work) {
    server.TakePeakBytes();
    const uint64_t before = server.ResidentBytes();
    double seconds = 0;
    Latencies latencies = UnderLoad(call, [&] { seconds = Seconds(work); });
    PrintRow(row, seconds, std::move(latencies), before,
             std::max(server.TakePeakBytes(), before) - before);
  };
  const auto snapshot = [&] {
    Check(client.Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
  };
  run(fmt::format("{}, no snapshot", what),
      [] { std::this_thread::sleep_for(std::chrono::seconds(3)); });
  run(fmt::format("{}, snapshot", what), snapshot);
  if (queries) return;
  Check(filters[0].Add("one more"));
  snapshot();
  Check(filters[0].Add("another"));
  fmt::print("  with one filter changed: {:.2f} s\n", Seconds(snapshot));
}

// Redis answers in order, so one connection writes while a thread reads.
void TimeRedis(const std::string& address, Items keys) {
  Redis redis(address, 8);
  std::vector<std::string> names;
  for (size_t i = 0; i < kFilters; ++i) {
    names.push_back(fmt::format("sketchd-bench:{}:{}", getpid(), i));
    redis.Run({"BF.RESERVE", names[i], "0.0001",
               std::to_string(kFilterCapacity), "NONSCALING"});
    redis.Drive({"BF.MADD", names[i]}, keys.subspan(keys.size() / kFilters * i,
                                                    keys.size() / kFilters));
  }
  {
    AsyncRedis load(address);
    const auto call = [&](size_t number, auto done) {
      Words words = {"BF.MADD", names[number % kFilters]};
      std::ranges::copy(CallOf(keys, number + 1), std::back_inserter(words));
      load.Send(words, [done] { done(absl::OkStatus()); });
    };
    const uint64_t before = redis.Info("used_memory_rss");
    PrintRow(
        "Redis, no BGSAVE", 3,
        UnderLoad(call,
                  [] { std::this_thread::sleep_for(std::chrono::seconds(3)); }),
        before, 0);
    double seconds = 0;
    Latencies latencies = UnderLoad(call, [&] {
      seconds = Seconds([&] {
        redis.Run({"BGSAVE"});
        while (redis.Info("rdb_bgsave_in_progress") != 0)
          std::this_thread::sleep_for(Duration(100));
      });
    });
    PrintRow("Redis, BGSAVE", seconds, std::move(latencies), before,
             redis.Info("rdb_last_cow_size"));
  }
  for (const std::string& name : names) redis.Run({"DEL", name});
}

}  // namespace

void RunSnapshots(const std::string& redis) {
  const Keys keys = Keys::Urls(0, 10'000'000);
  fmt::print("{:<34}{:>8}{:>9}{:>9}{:>9}{:>10}\n",
             "2 GB, a million keys a second", "s", "p50 ms", "p99", "p99.9",
             "memory +");
  TimeOurs("80 filters, adds", kFilters, false, keys);
  if (!redis.empty()) TimeRedis(redis, keys);
  TimeOurs("1 filter, queries", 1, true, keys);
}

}  // namespace sketchd::bench
