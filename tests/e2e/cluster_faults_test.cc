// What docs/cluster.md promises when parts of a cluster fail.

#include <format>

#include "absl/strings/str_split.h"
#include "tests/e2e/cluster.h"

namespace sketchd {
namespace {

class ClusterFaults : public WithCluster,
                      public testing::WithParamInterface<std::string> {
 protected:
  ClusterFaults() : WithCluster(3, {.tool = GetParam()}) {}

  // Whether every server serves every partition, and has the same digest of it.
  bool Agree(const client::Client& client) {
    if (!client.Call<v1::SnapshotResponse>(v1::SnapshotRequest()).ok())
      return false;
    std::this_thread::sleep_for(Duration(200));
    std::set<std::tuple<uint32_t, uint64_t, uint64_t>> digests;
    for (const ServerProcess& server : servers_) {
      const v1::Topology topology = TopologyAt(server);
      for (const v1::Holding& holding : topology.members(0).holdings()) {
        if (holding.digest_position() == 0) return false;
        digests.emplace(holding.partition(), holding.digest_position(),
                        holding.digest());
      }
    }
    return digests.size() == kPartitions;
  }
};

// Adds to a sketch of each of several kinds until it is stopped, and must never
// fail.
class SteadyWriter {
 public:
  SteadyWriter(const client::Client& client, const std::string& tag)
      : counts_(client.Create<client::CountMin>(tag + "counts", {.error = 1e-3})
                    .value()),
        seen_(client
                  .Create<client::BloomFilter>(tag + "seen",
                                               {.capacity = 100, .error = 1e-9})
                  .value()),
        top_(client.Create<client::TopK>(tag + "top", {}).value()),
        digest_(
            client
                .Create<client::TDigest>(tag + "digest", {},
                                         {.window = {{std::chrono::hours(1)}}})
                .value()),
        thread_([this](const std::stop_token& stop) {
          while (!stop.stop_requested() && !testing::Test::HasFailure())
            Write();
        }) {}

  bool GoesOn() const {
    return Eventually(
        [this, target = rounds_ + 5] { return rounds_ >= target; });
  }

  void StopAndCheck() {
    thread_ = {};
    EXPECT_EQ(counts_.Count("each").value(), rounds_);
    EXPECT_EQ(top_.Top()->total_weight, 50 * rounds_);
    EXPECT_EQ(digest_.Describe({})->total_weight, 50 * rounds_);
  }

 private:
  void Write() {
    const Keys keys = Keys::Urls(50 * rounds_, 50);
    std::vector<double> values;
    for (const Hash hash : HashItems(keys, false))
      values.push_back(std::sqrt(hash));
    ASSERT_OK(counts_.Add("each"));
    ASSERT_EQ(seen_.AddMany(keys.items()),
              absl::StatusOr<Flags>(Flags(keys.size(), 1)));
    ASSERT_OK(top_.AddMany(keys.items()));
    ASSERT_OK(digest_.AddMany(values));
    ASSERT_EQ(counts_.Count("each"), absl::StatusOr<uint64_t>(rounds_ + 1));
    ++rounds_;
    std::this_thread::sleep_for(Duration(30));
  }

  const client::CountMin counts_;
  const client::BloomFilter seen_;
  const client::TopK top_;
  const client::TDigest digest_;
  std::atomic<uint64_t> rounds_ = 0;
  std::jthread thread_;
};

INSTANTIATE_TEST_SUITE_P(Nats, ClusterFaults,
                         testing::Values("nats", "oldest-nats"),
                         [](const auto& info) {
                           return info.index == 0 ? "Newest" : "Oldest";
                         });

TEST_P(ClusterFaults,
       NoAcknowledgedWriteIsLostOrRepeatedAndReplicasEndTheSame) {
  const std::string addresses =
      std::format("{},{}", AddServer({"--snapshot-every", "3s"}).address(),
                  AddServer({"--snapshot-every", "3s"}).address());
  setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512F,-AVX2,-AVX,-FMA,-FMA4",
         1);
  AddServer({"--no-vectors"});
  // Each client prefers a replica of its own choosing.
  std::deque<client::Client> clients;
  std::deque<SteadyWriter> writers;
  for (uint32_t i = 0; i < 4; ++i) {
    writers.emplace_back(
        clients.emplace_back(addresses, std::chrono::seconds(100)),
        "{" + NameIn(i % kPartitions, std::to_string(i)) + "}");
  }
  const auto go_on = [&] {
    return std::ranges::all_of(writers, &SteadyWriter::GoesOn);
  };
  const auto pause = [&](pid_t pid) {
    Freeze(pid);
    const bool went_on = go_on();
    kill(pid, SIGCONT);
    return went_on && go_on();
  };

  servers_[0].Stop(SIGKILL);
  ASSERT_TRUE(go_on());
  servers_[0].Start();
  for (const ServerProcess& server : servers_) ASSERT_TRUE(pause(server.pid()));
  // Each in turn, and so each stream's leader.
  for (size_t number = 0; number < 3; ++number) {
    SCOPED_TRACE(number);
    nats_.Kill(number);
    ASSERT_TRUE(go_on());
    nats_.Start(number);
    // Until then, pausing a second server would leave only one of the three.
    ASSERT_TRUE(Eventually([&] { return nats_.HasCaughtUp(number); }));
    ASSERT_TRUE(pause(nats_.pid((number + 1) % 3)));
  }

  const client::Client impatient(servers_[0].address(),
                                 std::chrono::seconds(6));
  // Others have gone on, but this server may still wait for an election.
  absl::StatusOr<client::CountMin> counts;
  ASSERT_TRUE(Eventually([&] {
    counts = impatient.Create<client::CountMin>("outage", {});
    return counts.ok();
  }));
  nats_.Kill(0);
  nats_.Kill(1);
  const absl::Status refusal = counts->Add("x");
  EXPECT_TRUE(Fails(refusal, Code::kUnavailable, "quorum"));
  counts->set_allow_stale(true);
  EXPECT_OK(counts->Count("x"));
  EXPECT_THAT(RunProgram("sketchctl", {"--server", servers_[0].address(),
                                       "list", "out", "--allow-stale"})
                  .out,
              testing::StartsWith("outage\t"));
  nats_.Start(0);
  nats_.Start(1);
  ASSERT_TRUE(go_on());

  ASSERT_OK(clients[0].Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
  AddServer();
  ASSERT_TRUE(go_on());
  for (SteadyWriter& writer : writers) writer.StopAndCheck();
  EXPECT_TRUE(Eventually([&] { return Agree(clients[0]); }));
  for (const auto sketches = clients[0].List().value();
       const v1::SketchInfo& info : sketches) {
    std::set<std::string> exports;
    for (const ServerProcess& server : servers_)
      exports.insert(
          client::Client(server.address()).Export(info.name()).value());
    EXPECT_EQ(exports.size(), 1U) << info.name();
  }
  // A rebuild would have hidden a difference.
  for (const ServerProcess& server : servers_)
    EXPECT_THAT(server.log(),
                testing::Not(testing::HasSubstr("rebuilding, because")));
}

TEST_P(ClusterFaults, KillingEveryProcessAfterRacingSnapshotsLosesNothing) {
  constexpr uint64_t kRounds = 10;
  std::deque<client::Client> clients;
  for (int i = 0; i < 3; ++i) clients.emplace_back(AddServer().address());
  const auto counts =
      clients[0].Create<client::CountMin>("counts", {.error = 0.01}).value();
  for (uint64_t round = 0; round < kRounds; ++round) {
    std::vector<std::jthread> racers;
    racers.reserve(clients.size());
    for (const client::Client& client : clients) {
      racers.emplace_back([&] {
        EXPECT_OK(client.Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
      });
    }
    racers.clear();
    ASSERT_OK(counts.Add("x"));
  }
  for (ServerProcess& server : servers_) server.Stop(SIGKILL);
  for (size_t number = 0; number < 3; ++number) nats_.Kill(number);
  for (size_t number = 0; number < 3; ++number) nats_.Start(number);
  servers_[0].Start();
  EXPECT_EQ(counts.Count("x"), absl::StatusOr<uint64_t>(kRounds));
}

class ClusterGaps : public WithCluster {
 protected:
  ClusterGaps() : WithCluster(1) {}
};

TEST_F(ClusterGaps, AServerThatMissedWhatWasTrimmedRebuilds) {
  const client::Client first(AddServer().address());
  const ServerProcess& late = AddServer();
  const auto counts = first.Create<client::CountMin>("counts", {}).value();
  const client::Client second(late.address());
  const auto read = second.Open<client::CountMin>("counts").value();
  Freeze(late.pid());
  // Or the messages would wait for it in its socket.
  std::this_thread::sleep_for(Duration(500));
  nats_.Kill(0);
  nats_.Start(0);
  for (int i = 0; i < 10; ++i) ASSERT_OK(counts.Add("x"));
  ASSERT_OK(first.Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
  kill(late.pid(), SIGCONT);
  EXPECT_EQ(read.Count("x").value(), 10U);
  EXPECT_THAT(late.log(), testing::HasSubstr("the log has a gap"));
  EXPECT_TRUE(Eventually([&] {
    return second.Call<v1::GetStatusResponse>(v1::GetStatusRequest())
               ->sketches() == 1;
  }));
}

TEST_F(ClusterGaps, AConnectionThatTheLibraryGivesUpIsReplaced) {
  const ServerProcess& holder = AddServer();
  const ServerProcess& forwarder = AddServer({"--hold", "none"});
  const client::Client client(forwarder.address());
  const auto counts = client.Create<client::CountMin>("counts", {}).value();
  // nats.c closes a connection for good once a server has twice refused it.
  nats_.Kill(0);
  nats_.settings().flags = {"--auth", "a-token"};
  nats_.Start(0);
  ASSERT_TRUE(Eventually([&] {
    const std::vector<std::string> between_refusals =
        absl::StrSplit(nats_.log(0), "authentication error");
    // NATS logs a refusal before it sends it. So wait for a fifth, which is of
    // a new connection, seconds after both servers have heard their two.
    return between_refusals.size() > 5;
  }));
  nats_.Kill(0);
  nats_.settings().flags = {};
  nats_.Start(0);
  EXPECT_OK(counts.Add("x"));
  EXPECT_THAT(holder.log(), testing::HasSubstr("made a new connection"));
  AddServer();
  EXPECT_TRUE(
      Eventually([&] { return TopologyAt(forwarder).members_size() == 3; }));
}

TEST_F(ClusterGaps, MoreWaitingCallsThanThreadsAreAllAnswered) {
  const ServerProcess& first = AddServer({"--hold", "0"});
  const ServerProcess& second = AddServer({"--hold", "1"});
  const client::Client clients[] = {client::Client(first.address()),
                                    client::Client(second.address())};
  for (const client::Client& client : clients) ASSERT_OK(client.List());
  std::atomic<int> answered = 0;
  {
    Freeze(nats_.pid(0));
    std::vector<std::jthread> callers(1'200);
    for (size_t i = 0; i < callers.size(); ++i)
      callers[i] =
          std::jthread([&, i] { answered += clients[i % 2].List().ok(); });
    std::this_thread::sleep_for(Duration(500));
    kill(nats_.pid(0), SIGCONT);
  }
  EXPECT_EQ(answered, 1'200);
}

TEST_F(ClusterGaps, AMergeOutlastsASourcesHolderThatStalls) {
  const ServerProcess& stalled = AddServer({"--hold", "1"});
  AddServer({"--hold", "1"});
  // Under the time in which gRPC would notice.
  const client::Client client(AddServer({"--hold", "0"}).address(),
                              std::chrono::seconds(15));
  const std::string source = NameIn(1, "source");
  ASSERT_OK(client.Create<client::CountMin>(source, {.error = 0.01})->Add("x"));
  Freeze(stalled.pid());
  for (uint64_t merges = 1; merges <= 3; ++merges) {
    const auto merged = client.Merge(NameIn(0, "sum"), {source});
    ASSERT_OK(merged);
    EXPECT_EQ(merged->sketch().items_added(), merges);
  }
}

}  // namespace
}  // namespace sketchd
