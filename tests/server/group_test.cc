// Groups, from the service down: what they cost, and what a crash, a snapshot
// or a digest makes of them.

#include <google/protobuf/text_format.h>

#include <format>

#include "server/service/service.h"
#include "server/store/group_format.h"
#include "tests/server/script.h"
#include "tests/support/checks.h"

// A sanitizer has its own allocator.
#ifndef SKETCHD_INSTRUMENTED
std::atomic<size_t> allocations = 0;

void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  return memory ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}
#endif

namespace sketchd {
namespace {

// A service on a store.
class Served {
 public:
  explicit Served(const Contents& contents = {}) : store(contents) {
    service_.Hold(0, store.partition());
  }

  // `below_the_door` gets the part of the work that is the service's.
  std::vector<absl::Status> Send(
      const std::string& text,
      const std::function<void(std::function<void()>)>& below_the_door =
          [](auto serve) { serve(); }) {
    v1::BatchRequest request;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request));
    const std::string bytes = request.SerializeAsString();
    Batch batch;
    EXPECT_OK(ParseBatch(v1::Operation::REQUEST_NOT_SET, bytes, batch));
    Lease share(budget_);
    below_the_door([&] {
      EXPECT_OK(WaitFor([&](Done done) {
        service_.Call(Caller(""), batch, share)(std::move(done));
        if (when_started) std::exchange(when_started, nullptr)();
      }));
    });
    return {std::from_range,
            std::views::transform(batch.answers, &Answer::status)};
  }

  // Keeps a write in its sync until the next batch has been admitted.
  void HoldBack(const std::string& name, Action action) {
    store.files().SetHook([this](std::string_view what, const Path&) {
      if (what == "sync" && is_first_sync_.exchange(false)) {
        syncing_.set_value();
        admitted_.get_future().wait();
      }
      return absl::OkStatus();
    });
    store.Send(name, std::move(action));
    syncing_.get_future().wait();
    when_started = [this] { admitted_.set_value(); };
  }

  uint64_t Items(const std::string& name) {
    const ObjectPtr object = store.Find(name);
    return object ? object->Read()->stats({}).items : 0;
  }

  Store store;
  // Called once the next batch has gone as far as it can without waiting.
  std::function<void()> when_started;

 private:
  std::atomic<bool> is_first_sync_ = true;
  std::promise<void> syncing_;
  std::promise<void> admitted_;
  MemoryBudget budget_{uint64_t{1} << 30};
  Access access_;
  ServerClock clock_;
  Service service_{budget_, access_, clock_};
};

constexpr char kSmallCounts[] = "countmin { error: 0.02 }";

std::string Adding(std::string_view name, std::string_view spec = "") {
  return std::format(
      "operations {{ add {{ name: '{}' items {{ texts: "
      "'https://www.example/page' }} {} }} }}",
      name, spec.empty() ? "" : std::format("create {{ {} }}", spec));
}

std::string Asking(std::string_view name) {
  return std::format(
      "operations {{ query {{ names: '{}' count {{ texts: 'a' }} }} }}", name);
}

// Each goes to the next of `sketches`.
std::string Repeated(size_t count, size_t sketches, auto make) {
  std::string text;
  for (size_t i = 0; i < count; ++i)
    text += make(std::format("visitors:by-page:{}", i % sketches));
  return text;
}

auto AllOk() { return testing::Each(absl::OkStatus()); }

#ifndef SKETCHD_INSTRUMENTED
TEST(Groups, ASteadyOperationAllocatesNothing) {
  for (const char* spec :
       {kSmallCounts, "bloom { capacity: 1000 }", "hll {}", "minhash {}"}) {
    for (const size_t sketches : {1, 1'000}) {
      Served served;
      const auto count = [&](size_t operations, auto make) {
        size_t made = 0;
        EXPECT_THAT(served.Send(Repeated(operations, sketches, make),
                                [&](auto serve) {
                                  const size_t before = allocations;
                                  serve();
                                  made = allocations - before;
                                }),
                    AllOk());
        return made;
      };
      count(1'000, [&](auto name) { return Adding(name, spec); });
      // What a group allocates is the same, but for a few lists that double.
      const auto add = [](auto name) { return Adding(name); };
      EXPECT_LE(count(1'000, add), count(100, add) + 20)
          << spec << " over " << sketches;
      if (spec != kSmallCounts) continue;
      const auto both = [](auto name) { return Adding(name) + Asking(name); };
      EXPECT_LE(count(1'000, Asking), count(100, Asking) + 20);
      EXPECT_LE(count(1'000, both), count(100, both) + 20);
    }
  }
}
#endif

TEST(Groups, AnAddTakesUnder32BytesOfLog) {
  for (const size_t sketches : {1, 100}) {
    Served served;
    const std::string adds = Repeated(
        100, sketches, [](auto name) { return Adding(name, kSmallCounts); });
    served.Send(adds);
    const uint64_t before = served.store.partition().progress().log_bytes;
    EXPECT_THAT(
        served.Send(adds + "request_id { client: "
                           "'0123456789abcdef0123456789abcdef' sequence: 1 }"),
        AllOk());
    EXPECT_THAT(served.store.partition().progress().log_bytes - before,
                testing::AllOf(testing::Gt(8 * 100), testing::Lt(32 * 100)));
  }
}

TEST(Groups, AddsAndQueriesInTurnsShareOneSync) {
  Served served;
  served.Send(Adding("a", kSmallCounts));
  int syncs = 0;
  served.store.files().SetHook([&](std::string_view what, const Path&) {
    syncs += what == "sync";
    return absl::OkStatus();
  });
  EXPECT_THAT(served.Send(Repeated(
                  50, 1, [](auto) { return Adding("a") + Asking("a"); })),
              AllOk());
  EXPECT_EQ(syncs, 1);
}

TEST(Groups, AQueryBehindAWriteThatTheLogRefusesIsStillAnswered) {
  Served served;
  served.Send(Adding("a", kSmallCounts));
  served.store.files().SetHook(FailChanges(0, 0));
  const std::vector<absl::Status> statuses =
      served.Send(Adding("a") + Adding("a") + Asking("a"));
  EXPECT_TRUE(Fails(statuses[1], Code::kResourceExhausted, "disk full"));
  EXPECT_OK(statuses[2]);
  EXPECT_EQ(served.Items("a"), 1U);
}

TEST(Groups, APowerCutKeepsAllOfAnAtomicBatchOrNone) {
  Served served;
  std::vector<Contents> disks;
  served.Send(Adding("a", kSmallCounts));
  served.store.files().SetHook([&](auto, auto) {
    for (int seed = 0; seed < 4; ++seed)
      disks.push_back(served.store.files().AfterPowerCut(seed));
    return absl::OkStatus();
  });
  // Long enough to take several records.
  std::string large =
      "operations { add { name: 'a' items { hashed { hashes: [1";
  for (int i = 1; i < 150'000; ++i) large += ",1";
  served.Send("atomic: true " + Adding("b", kSmallCounts) + large +
              "] } } } }" + Adding("c", kSmallCounts));
  served.store.files().SetHook([](auto, auto) { return absl::OkStatus(); });
  std::set<std::array<uint64_t, 3>> seen;
  for (const Contents& disk : disks) {
    Served after(disk);
    seen.insert({after.Items("a"), after.Items("b"), after.Items("c")});
  }
  EXPECT_THAT(seen,
              testing::ElementsAre(std::array<uint64_t, 3>{1, 0, 0},
                                   std::array<uint64_t, 3>{150'001, 1, 1}));
}

TEST(Groups, AnAtomicBatchThatWaitsForOneSketchShowsNothingAndHoldsUpNoOther) {
  Served served;
  served.Send(Adding("slow", kSmallCounts) + Adding("free", kSmallCounts));
  std::future<std::vector<absl::Status>> batch;
  {
    const SlowWork work(served.store.Find("slow"));
    batch = std::async(std::launch::async, [&] {
      return served.Send("atomic: true " + Adding("free") + Adding("slow") +
                         Adding("new", kSmallCounts));
    });
    ASSERT_TRUE(
        Eventually([&] { return served.store.Find("new") != nullptr; }));
    EXPECT_FALSE(served.store.Find("free")->TryRead());
    EXPECT_THAT(served.Send(Adding("other", kSmallCounts) + Asking("other")),
                AllOk());
  }
  EXPECT_THAT(batch.get(), AllOk());
  EXPECT_EQ(served.Items("free"), 2U);
}

TEST(Groups, AnAtomicBatchNeverFindsASketchBothMissingAndThere) {
  Served served;
  served.HoldBack("a", action::Create{kCountMin});
  const auto statuses =
      served.Send("atomic: true " + Adding("a") + Asking("a"));
  EXPECT_TRUE(Fails(statuses[0], Code::kAborted, "was created"));
  EXPECT_OK(statuses[1]);
}

TEST(Groups, AReadThatWaitedSeesNoSketchThatAnAtomicBatchChangedAndDeleted) {
  Served served;
  served.Send(Adding("a", kSmallCounts));
  const ObjectPtr object = served.store.Find("a");
  std::optional<Object::View> long_read = object->Read();
  served.store.Send("a", AddToCountMin(1, 1));
  ASSERT_TRUE(Eventually([&] { return object->busy(); }));
  // The query waits for its turn, and then goes on only after the batch.
  std::future<std::vector<absl::Status>> batch;
  served.when_started = [&] {
    batch = std::async(std::launch::async, [&] {
      return served.Send("atomic: true " + Adding("a") +
                         "operations { delete { name: 'a' } }");
    });
    EXPECT_TRUE(Eventually([&] { return !served.store.Find("a"); }));
    long_read.reset();
  };
  EXPECT_TRUE(Fails(served.Send(Asking("a"))[0], Code::kNotFound));
  EXPECT_THAT(batch.get(), AllOk());
}

TEST(Groups, WritesOnTheirWayToOneSketchShareItsGrowth) {
  MemoryBudget budget(1 << 30);
  const SketchSpec spec = Resolve({BloomSpec{.capacity = 10'000}}).value();
  Lease first(budget);
  Lease second(budget);
  const uint64_t alone = first.CoverGrowth("a", nullptr, spec, 9'000).value();
  const uint64_t both = second.CoverGrowth("a", nullptr, spec, 9'000).value();
  EXPECT_EQ(both - alone, BytesAt(spec, 18'000) - BytesAt(spec, 0));
  EXPECT_GT(both, alone);
  EXPECT_EQ(budget.used(), both);
  first.Clear();
  second.Clear();
  EXPECT_EQ(budget.used(), 0U);
}

TEST(Groups, AnAddForAnySpecGoesToASketchThatAppearedOnItsWay) {
  for (const bool any_spec : {false, true}) {
    Served served;
    served.HoldBack("a", action::Create{kCountMin});
    const auto statuses = served.Send(
        std::format("operations {{ add {{ name: 'a' items {{ texts: 'x' }} "
                    "create {{ countmin {{ error: 0.3 }} }} any_spec: {} }} }}",
                    any_spec));
    EXPECT_EQ(statuses[0].code(), any_spec ? Code::kOk : Code::kAlreadyExists);
    EXPECT_EQ(Served(served.store.files().Now()).Items("a"), any_spec);
  }
}

TEST(Groups, AMergeInOneStepReplaysTheSameFromASnapshotThatRanBesideIt) {
  Served served;
  served.Send(Adding("a", kSmallCounts) + Adding("b", kSmallCounts));
  std::future<absl::Status> snapshot;
  {
    std::promise<void> saving;
    std::promise<void> written;
    std::atomic<bool> is_first = true;
    served.store.files().SetHook([&](auto, const Path& path) {
      if (!path.string().contains(".log") && path != "data" &&
          is_first.exchange(false)) {
        saving.set_value();
        written.get_future().wait();
      }
      return absl::OkStatus();
    });
    snapshot = std::async(std::launch::async,
                          [&] { return served.store.partition().Snapshot(); });
    saving.get_future().wait();
    EXPECT_THAT(
        served.Send("operations { merge { destination: 'a' sources: ['a', 'b'] "
                    "weights: [2, 5] into: INTO_EMPTIED } }" +
                    Adding("b")),
        AllOk());
    written.set_value();
    ASSERT_OK(snapshot.get());
    served.store.files().SetHook([](auto, auto) { return absl::OkStatus(); });
  }
  Served after(served.store.files().Now());
  EXPECT_EQ(after.Items("a"), 7U);
  EXPECT_EQ(after.store.ExportAll(), served.store.ExportAll());
}

// Every part of format version 2: runs, reports, shared ids and atomic merges.
std::string VersionTwoBatch(int sequence) {
  return std::format(
             "request_id {{ client: 'golden' sequence: {} }} atomic: {} ",
             sequence, sequence % 2 == 0) +
         Adding("counts:a", kSmallCounts) + Adding("counts:a", kSmallCounts) +
         Adding("counts:b", kSmallCounts) + Adding("missing") +
         "operations { add { name: 'counts:b' items { texts: 'x' } report: "
         "true } }"
         "operations { add { name: 'f' items { texts: 'x' } if_absent: true "
         "create { cuckoo { capacity: 10 } } } }"
         "operations { merge { destination: 'sum' sources: ['counts:a', "
         "'counts:b'] } }";
}

TEST(Groups, TheGoldenDataDirectoryOpensWithItsReplies) {
  Served current;
  std::vector<std::vector<absl::Status>> replies;
  for (int sequence = 1; sequence <= 4; ++sequence) {
    if (sequence == 3) {
      ASSERT_OK(current.store.partition().Snapshot());
    }
    replies.push_back(current.Send(VersionTwoBatch(sequence)));
  }
  Served opened(GoldenDirectory("data-2"));
  for (int sequence = 1; sequence <= 4; ++sequence)
    EXPECT_EQ(opened.Send(VersionTwoBatch(sequence)), replies[sequence - 1]);
  EXPECT_EQ(opened.store.ExportAll(), current.store.ExportAll());
  EXPECT_EQ(opened.Items("counts:a"), 8U);
}

TEST(Groups, AnAtomicMergeDuringASnapshotIsReplayedWithWhatItSaw) {
  // Each is large enough for a file of its own, and "sum" is saved first.
  constexpr char kLargeCounts[] = "countmin { error: 2e-5 }";
  Served served;
  served.Send(Adding("sum", kLargeCounts) + Adding("part", kLargeCounts));
  std::atomic<int> parts = 0;
  served.store.files().SetHook([&](std::string_view what, const Path& path) {
    if (what == "create" && path.string().contains("sketches") &&
        ++parts == 2) {
      EXPECT_THAT(served.Send("atomic: true operations { merge { destination: "
                              "'sum' sources: 'part' } }" +
                              Adding("part")),
                  AllOk());
    }
    return absl::OkStatus();
  });
  ASSERT_OK(served.store.partition().Snapshot());
  Served after(served.store.files().Now());
  EXPECT_EQ(after.Items("sum"), 2U);
  EXPECT_EQ(after.Items("part"), 2U);
}

TEST(Groups, ADigestHoldsUpNoWriteAndIsOfOneMoment) {
  const auto digest = [](bool is_disturbed) {
    Store store;
    for (const char* name : {"a", "b", "c"})
      EXPECT_OK(store.Run(name, AddToCountMin(1, 5)).status);
    std::optional<SlowWork> work(std::in_place, store.Find("a"));
    std::future<Outcome> taken = store.Send("", action::TakeDigest());
    if (is_disturbed) {
      store.Send("a", AddToCountMin(2, 5));
      EXPECT_OK(store.Run("b", AddToCountMin(2, 5)).status);
      EXPECT_OK(store.Run("c", action::Rename{"d"}).status);
    }
    work.reset();
    taken.wait();
    return store.partition().progress().digest.value;
  };
  EXPECT_NE(digest(false), 0U);
  EXPECT_EQ(digest(true), digest(false));
}

TEST(Groups, OneFromALaterVersionIsRefusedByName) {
  Group written;
  written.commands.push_back({.name = "a", .action = action::Delete()});
  EncodeGroup(written);
  Group later;
  later.bytes = written.bytes;
  ++later.bytes[sizeof(Instant)];
  EXPECT_TRUE(
      Fails(DecodeGroup(later), Code::kFailedPrecondition, "version 3"));
}

}  // namespace
}  // namespace sketchd
