#include "client/client.h"
#include "tests/bench/drive.h"
#include "tests/support/process.h"

namespace sketchd::bench {

void RunOverNetwork(const Workload& workload, Contest& contest) {
  // Beside the build, because the temporary folder may not be on a disk.
  const ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address());
  const size_t count = workload.present.size();
  const auto time = [&]<class Result>(const std::string& job, Items items,
                                      Result /*type*/, auto call) {
    contest.Time(job, kOurs, count,
                 [&] { Drive<Result>(items, workload.in_flight, call); });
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

  const auto cuckoo =
      client.Create<client::CuckooFilter>("cuckoo", {count}).value();
  time("Cuckoo add", workload.present, absl::StatusOr<Flags>(),
       [&](Items items, auto done) { cuckoo.AddMany(items, std::move(done)); });
  time("Cuckoo query", workload.present, absl::StatusOr<Membership>(),
       [&](Items items, auto done) {
         cuckoo.ContainsMany(items, std::move(done));
       });

  const auto set = client.Create<client::MinHash>("set", {}).value();
  time("MinHash add", workload.present, absl::Status(),
       [&](Items items, auto done) { set.AddMany(items, std::move(done)); });

  // A call is ten documents of 100 keys.
  const auto index = client.Create<client::LshIndex>("index", {}).value();
  time("LSH add", workload.present, absl::StatusOr<Flags>(),
       [&](Items items, auto done) {
         std::vector<Document> documents;
         for (; items.size() >= 100; items = items.subspan(100))
           documents.push_back({items[0], items.first(100)});
         index.IndexMany(documents, std::move(done));
       });

  const auto top = client.Create<client::TopK>("top", {}).value();
  time(
      "Top-K add", workload.present, absl::Status(),
      [&](Items items, auto done) { top.AddMany(items, {}, std::move(done)); });

  const auto digest = client.Create<client::TDigest>("digest", {}).value();
  time("t-digest add", workload.present, absl::Status(),
       [&](Items items, auto done) {
         digest.AddMany(workload.ValuesFor(items), {}, std::move(done));
       });
}

}  // namespace sketchd::bench
