#include "server/store/partition.h"

#include <climits>
#include <future>
#include <map>
#include <thread>

#include "tests/server/store.h"
#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd {
namespace {

const SketchSpec kBloom = Resolve({BloomSpec{.capacity = 100}}).value();
const SketchSpec kCountMin{CountMinSpec{.error = 0.02}};
const SketchSpec kHll{HllSpec{}};
const SketchSpec kRecent{HllSpec{}, WindowSpec{std::chrono::minutes(1)}};

Action AddToBloom(uint64_t seed, size_t count) {
  return action::Edit{kBloom,
                      ForKind<AnyInput, BloomFilter>(RandomHashes(seed, count)),
                      ExpiryRule()};
}

Action AddToCountMin(uint64_t seed, size_t count) {
  return action::Edit{kCountMin, WeightedHashes{RandomHashes(seed, count)},
                      ExpiryRule()};
}

// Keeps an object's turn, as slow work does, until destroyed.
class SlowWork {
 public:
  explicit SlowWork(const ObjectPtr& object)
      : thread_([this, object] {
          object->WhileUnchanged([&](const AnySketch&, Position) {
            started_.set_value();
            may_end_.get_future().wait();
          });
        }) {
    started_.get_future().wait();
  }
  ~SlowWork() { may_end_.set_value(); }

 private:
  std::promise<void> started_;
  std::promise<void> may_end_;
  std::jthread thread_;
};

// Every type of command, failing ones too, by name.
std::vector<std::pair<std::string, Action>> Script() {
  static const std::string exported = [] {
    AnySketch sketch = AnySketch::Create(kCountMin).value();
    EXPECT_OK(sketch.Apply(WeightedHashes{{1, 2, 3}, {70'000, 5, 6}}, {}));
    return sketch.Export();
  }();
  static const auto rules = blocklist::RuleSet::Of(
      {blocklist::HostRule(blocklist::Scope::kHost, "bad.example")});
  return {{"hll", action::Create{kHll}},
          {"bloom", AddToBloom(1, 90)},
          {"counts", AddToCountMin(2, 200)},
          {"hll", action::Create{kBloom}},
          {"bloom", AddToBloom(1, 300)},
          {"counts", action::Merge{kCountMin, exported}},
          {"copy", action::Import{kCountMin, exported}},
          {"counts", action::Rename{"copy", true}},
          {"gone", action::Refuse{NoSuchSketch("gone")}},
          {"counts", AddToCountMin(3, 200)},
          {"hll", action::Delete()},
          {"recent",
           action::Edit{kRecent, ForKind<AnyInput, HyperLogLog>(Hashes{1}),
                        ExpiryRule{.ttl = Duration(5)},
                        kNewYear - Duration(9'000)}},
          {"bloom", action::Update{{.idle_ttl = Duration(800)}}},
          {"bloom", action::Use()},
          {"list", action::Edit{{BlocklistSpec()},
                                blocklist::Change{blocklist::LoadSource{
                                    "feed", rules.records()}},
                                ExpiryRule()}},
          {"", action::Sweep()},
          {"recent", action::Slide()},
          {"copy", AddToCountMin(4, 200)}};
}

// Runs the script with a snapshot half way, until something fails. Returns the
// encoded outcomes that were acknowledged.
std::vector<std::string> RunScript(Store& store) {
  std::vector<std::string> outcomes;
  for (auto& [name, action] : Script()) {
    if (outcomes.size() == 6 && !store.partition().Snapshot().ok()) break;
    const Outcome outcome = store.Run(name, action, outcomes.size() + 1);
    if (!store.partition().progress().log_failure.ok()) break;
    outcomes.push_back(Encode(outcome));
  }
  return outcomes;
}

// A hook that fails the changes from `first` to `last`, counting from 0.
FakeFileSystem::Hook FailChanges(int first, int last) {
  return [=, count = std::make_shared<std::atomic<int>>()](auto, auto) {
    const int number = (*count)++;
    return number < first || number > last ? absl::OkStatus()
                                           : ResourceExhausted("disk full");
  };
}

TEST(Partition, APowerCutAnywhereLosesNoAcknowledgedWriteAndRepeatsNone) {
  Store model;
  std::vector<Exports> states = {{}};
  std::vector<std::string> outcomes;
  for (auto& [name, action] : Script()) {
    outcomes.push_back(Encode(model.Run(name, action)));
    states.push_back(model.ExportAll());
  }

  size_t acknowledged = 0;
  for (int cut_at = 0; acknowledged < outcomes.size(); ++cut_at) {
    Store doomed;
    doomed.files().SetHook(FailChanges(cut_at, INT_MAX));
    acknowledged = RunScript(doomed).size();
    EXPECT_EQ(doomed.ExportAll(), states[acknowledged]);

    for (uint64_t seed = 0; seed < 8; ++seed) {
      SCOPED_TRACE(fmt::format("cut at {}, seed {}", cut_at, seed));
      Store restarted(seed == 0 ? doomed.files().Now()
                                : doomed.files().AfterPowerCut(seed));
      ASSERT_OK(restarted.opened());
      const Exports recovered = restarted.ExportAll();
      ASSERT_TRUE(recovered == states[acknowledged] ||
                  recovered == states.at(acknowledged + 1));
      // A client that heard nothing retries everything.
      ASSERT_EQ(RunScript(restarted), outcomes);
      ASSERT_EQ(restarted.ExportAll(), states.back());
    }
  }
}

TEST(Partition, OneFailedOperationAndThenACutDuringRecoveryLoseNothing) {
  Store model;
  const std::vector<std::string> outcomes = RunScript(model);
  size_t acknowledged = 0;
  for (int failed = 0; acknowledged < outcomes.size(); ++failed) {
    Store unlucky;
    unlucky.files().SetHook(FailChanges(failed, failed));
    acknowledged = RunScript(unlucky).size();
    Contents disk = unlucky.files().AfterPowerCut(failed);
    for (int cut_at = 0;; ++cut_at) {
      Store recovering(disk, kNewYear, FailChanges(cut_at, INT_MAX));
      disk = recovering.files().AfterPowerCut(cut_at);
      if (recovering.opened().ok()) break;
      ASSERT_TRUE(Fails(recovering.opened(), Code::kResourceExhausted))
          << failed << " " << cut_at;
    }
    Store recovered(disk);
    ASSERT_OK(recovered.opened());
    EXPECT_GE(recovered.partition().progress().applied, acknowledged) << failed;
    ASSERT_EQ(RunScript(recovered), outcomes) << failed;
    ASSERT_EQ(recovered.ExportAll(), model.ExportAll()) << failed;
  }
}

TEST(Partition, AReaderSeesNoWriteBeforeItIsSynced) {
  Store store;
  ASSERT_OK(store.Run("a", AddToCountMin(1, 1)).status);
  std::promise<void> syncing;
  std::promise<void> may_finish;
  store.files().SetHook([&](std::string_view what, const Path&) {
    if (what != "sync") return absl::OkStatus();
    syncing.set_value();
    may_finish.get_future().wait();
    return absl::OkStatus();
  });
  std::future<Outcome> write = store.Send("a", AddToCountMin(2, 1));
  syncing.get_future().wait();
  EXPECT_EQ(store.Find("a")->Read()->stats({}).items, 1U);
  may_finish.set_value();
  ASSERT_OK(write.get().status);
  EXPECT_EQ(store.Find("a")->Read()->stats({}).items, 2U);
}

TEST(Partition, AfterTheLogFailsWritesAreRefusedAndReadsGoOn) {
  Store store;
  ASSERT_OK(store.Run("a", AddToBloom(1, 5)).status);
  store.files().SetHook(
      [](auto, auto) { return ResourceExhausted("disk full"); });
  EXPECT_TRUE(Fails(store.Run("a", AddToBloom(2, 5)).status, Code::kUnknown,
                    "disk full"));
  EXPECT_TRUE(Fails(store.Run("a", AddToBloom(3, 5)).status,
                    Code::kFailedPrecondition, "writes are refused"));
  EXPECT_EQ(store.Find("a")->Read()->stats({}).items, 5U);
}

TEST(Partition, SlowWorkOnOneSketchHoldsUpOnlyItsOwnWrites) {
  Store store;
  ASSERT_OK(store.Run("slow", AddToBloom(1, 5)).status);
  std::future<Outcome> waiting;
  std::future<Outcome> retry;
  {
    const SlowWork work(store.Find("slow"));
    waiting = store.Send("slow", AddToBloom(2, 5), 1);
    retry = store.Send("slow", AddToBloom(2, 5), 1);
    EXPECT_OK(store.Run("other", AddToBloom(3, 5)).status);
    EXPECT_EQ(store.Find("slow")->Read()->stats({}).items, 5U);
  }
  EXPECT_EQ(Encode(waiting.get()), Encode(retry.get()));
  EXPECT_EQ(store.Find("slow")->Read()->stats({}).items, 10U);
}

TEST(Partition, AFailureWhileSavingASketchIsNotLost) {
  Store store;
  ASSERT_OK(store.Run("a", AddToBloom(1, 5)).status);
  EXPECT_THROW(store.Find("a")->WhileUnchanged(
                   [](const AnySketch&, Position) { throw std::bad_alloc(); }),
               std::bad_alloc);
}

TEST(Partition, AReaderCanWaitForASlowChangeWithoutAThread) {
  Store store;
  ASSERT_OK(store.Run("a", AddToBloom(1, 5)).status);
  const ObjectPtr object = store.Find("a");
  std::promise<uint64_t> items;
  {
    const Object::View long_read = object->Read();
    store.Send("a", AddToBloom(2, 5));
    while (!object->busy()) std::this_thread::yield();
    object->WhenNotBusy(
        [&] { items.set_value(object->Read()->stats({}).items); });
    EXPECT_OK(store.Run("other", AddToBloom(3, 5)).status);
  }
  EXPECT_EQ(items.get_future().get(), 10U);
}

TEST(Partition, ReadersOfOneSketchRunInParallel) {
  Store store;
  ASSERT_OK(store.Run("a", AddToBloom(1, 5)).status);
  const Object::View held = store.Find("a")->Read();
  EXPECT_EQ(
      std::async([&] { return store.Find("a")->Read()->stats({}); }).get(),
      held->stats({}));
}

// Sketches are saved in the order of their names, so holding the first lets
// writes reach the others between the snapshot's start and their own saving.
TEST(Partition, ASnapshotUnderWritesPlusReplayEqualsATwinNeverSaved) {
  Store store;
  ASSERT_OK(store.Run("a", AddToBloom(1, 5)).status);
  ASSERT_OK(store.Run("bloom", AddToBloom(1, 5)).status);
  ASSERT_OK(store.Run("counts", AddToCountMin(1, 5)).status);
  std::promise<void> started;
  store.files().SetHook([&](std::string_view what, const Path& path) {
    if (what == "create" && path.stem().extension() == ".snapshot")
      started.set_value();
    return absl::OkStatus();
  });

  std::future<absl::Status> snapshot;
  std::vector<std::string> outcomes;
  {
    const SlowWork work(store.Find("a"));
    snapshot = std::async([&] { return store.partition().Snapshot(); });
    started.get_future().wait();
    for (auto& [name, action] : Script()) {
      outcomes.push_back(Encode(store.Run(name, action, outcomes.size() + 1)));
    }
  }
  ASSERT_OK(snapshot.get());
  EXPECT_EQ(store.partition().progress().snapshot, 3U);

  Store restarted(store.files().AfterPowerCut(1));
  ASSERT_OK(restarted.opened());
  EXPECT_EQ(restarted.ExportAll(), store.ExportAll());
  EXPECT_EQ(RunScript(restarted), outcomes);
  EXPECT_EQ(restarted.ExportAll(), store.ExportAll());
}

TEST(Partition, ALargeCommandCountsOnlyWithItsLastPiece) {
  const SketchSpec spec = Resolve({BloomSpec{.capacity = 10'000'000}}).value();
  const std::string exported = AnySketch::Create(spec)->Export();
  Store store;
  std::vector<Contents> crashes;
  std::future<absl::Status> snapshot;
  store.files().SetHook([&](std::string_view what, const Path& path) {
    const bool under_way = store.partition().progress().applied > 0 &&
                           what == "write" && path.stem().extension() == ".log";
    if (!under_way) return absl::OkStatus();
    crashes.push_back(store.files().Now());
    if (!snapshot.valid()) {
      snapshot = std::async([&] { return store.partition().Snapshot(); });
      while (store.partition().progress().snapshot == 0)
        std::this_thread::yield();
    }
    return absl::OkStatus();
  });
  ASSERT_OK(store.Run("large", action::Import{spec, exported}).status);
  ASSERT_OK(snapshot.get());
  store.files().SetHook(nullptr);

  ASSERT_GE(crashes.size(), 2U);
  Store cut_off(crashes[1]);
  EXPECT_EQ(cut_off.ExportAll(), Exports());
  EXPECT_OK(cut_off.Run("small", AddToBloom(1, 5)).status);
  EXPECT_TRUE(Store(store.files().Now()).ExportAll() ==
              Exports({{"large", exported}}));
}

TEST(Partition, ASnapshotTrimsTheLogAndMemoryIsGivenBack) {
  Store store;
  RunScript(store);
  EXPECT_GT(store.budget().used(), 0U);
  for (const auto& [name, bytes] : store.ExportAll()) {
    ASSERT_OK(store.Run(name, action::Delete()).status);
  }
  EXPECT_EQ(store.budget().used(), 0U);
  ASSERT_OK(store.partition().Snapshot());
  EXPECT_EQ(store.partition().progress().log_bytes, 0U);
  EXPECT_EQ(store.files().Now().size(), 2U);
}

TEST(Partition, ReadersGoOnWhileAChangeIsMadeOnACopy) {
  Store store;
  ASSERT_OK(store.Run("a", AddToCountMin(1, 5)).status);
  const ObjectPtr object = store.Find("a");
  const auto items = [&] { return object->Read()->stats({}).items; };
  std::promise<void> done;
  object->Apply({.position = 2,
                 .apply =
                     [&](std::optional<AnySketch>& copy) {
                       EXPECT_OK(copy->Apply(WeightedHashes{{1}}, {}));
                       EXPECT_FALSE(object->busy());
                       EXPECT_EQ(std::async(items).get(), 5U);
                       return Outcome();
                     },
                 .done = [&](const Outcome&) { done.set_value(); },
                 .on_copy = true});
  done.get_future().wait();
  EXPECT_EQ(items(), 6U);
}

TEST(Partition, AnAddForAReplacedSketchIsRefused) {
  Store store;
  ASSERT_OK(store.Run("a", AddToCountMin(1, 5)).status);
  Action stale = AddToBloom(1, 5);
  std::get<action::Edit>(stale).create.reset();
  EXPECT_TRUE(Fails(store.Run("a", stale).status, Code::kAborted, "replaced"));
}

// The log names its writer at random, so its bytes are pinned by reading them.
TEST(Partition, OpensTheGoldenDataDirectory) {
  Store current;
  const std::vector<std::string> outcomes = RunScript(current);
  Contents golden;
  for (const auto& [path, bytes] : current.files().Now()) {
    golden[path] = Golden("data-1/" + path.filename().string(), bytes);
    EXPECT_EQ(golden[path].size(), bytes.size()) << path;
    EXPECT_TRUE(path.extension() == ".log" || golden[path] == bytes) << path;
  }
  Store opened(golden);
  ASSERT_OK(opened.opened());
  EXPECT_EQ(opened.ExportAll(), current.ExportAll());
  EXPECT_EQ(RunScript(opened), outcomes);
}

}  // namespace
}  // namespace sketchd
