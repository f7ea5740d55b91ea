#include <deque>
#include <stdexcept>

#include "client/client.h"
#include "tests/bench/contest.h"
#include "tests/support/process.h"

namespace sketchd::bench {
namespace {

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <class T>
void Check(const absl::StatusOr<T>& result) {
  Check(result.status());
}

// Keeps kCallsInFlight of `call(items, callback)` under way.
template <class Result>
void Drive(Items items, auto call) {
  std::deque<std::future<Result>> replies;
  const auto wait_until_left = [&](size_t left) {
    for (; replies.size() > left; replies.pop_front())
      Check(replies.front().get());
  };
  ForEachCall(items, [&](Items some) {
    wait_until_left(kCallsInFlight - 1);
    replies.push_back(client::AsFuture<Result>(
        [&](auto done) { call(some, std::move(done)); }));
  });
  wait_until_left(0);
}

}  // namespace

void RunOverNetwork(const Workload& workload, Contest& contest) {
  // Beside the build, because the temporary folder may not be on a disk.
  const ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address());
  const size_t count = workload.present.size();
  const auto time = [&]<class Result>(const std::string& job, Items items,
                                      Result /*type*/, auto call) {
    contest.Time(job, kOurs, count, [&] { Drive<Result>(items, call); });
  };

  const auto bloom =
      client.Create<client::BloomFilter>("bloom", {count, 1e-4}).value();
  const auto contains = [&](Items items, auto done) {
    bloom.ContainsMany(items, std::move(done));
  };
  time("Bloom add", workload.present, absl::StatusOr<Flags>(),
       [&](Items items, auto done) { bloom.AddMany(items, std::move(done)); });
  time("Bloom query, present", workload.present, absl::StatusOr<Membership>(),
       contains);
  time("Bloom query, absent", workload.absent, absl::StatusOr<Membership>(),
       contains);

  const auto counts =
      client.Create<client::CountMin>("counts", {1e-5, 0.99}).value();
  time("Count-Min add", workload.present, absl::Status(),
       [&](Items items, auto done) {
         counts.AddMany(items, {}, std::move(done));
       });
  time("Count-Min query", workload.present, absl::StatusOr<Counts>(),
       [&](Items items, auto done) {
         counts.CountMany(items, std::move(done));
       });

  const auto hll = client.Create<client::HyperLogLog>("hll", {}).value();
  time("HyperLogLog add", workload.present, absl::Status(),
       [&](Items items, auto done) { hll.AddMany(items, std::move(done)); });
}

}  // namespace sketchd::bench
