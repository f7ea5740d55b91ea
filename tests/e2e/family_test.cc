// Removal, similarity, windows, expiry and local sketches, through the client
// and sketchctl.

#include <format>
#include <thread>

#include "core/base/text.h"
#include "proto/wire/time.h"
#include "tests/e2e/fixture.h"

namespace sketchd {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// Long slices, so that no test depends on how long it takes.
constexpr WindowSpec kDay{24h, 24};

Instant Now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

using Family = WithServer;

TEST_F(Family, RemovalsSurviveACrashAndARetryCountsOnce) {
  const auto set = client_.Create<client::CuckooFilter>("set", {}).value();
  const Keys keys = Keys::Urls(0, 20'000);
  ASSERT_OK(set.AddMany(keys.items()));
  ASSERT_OK(set.AddMany({"twice", "twice"}));
  EXPECT_EQ(set.RemoveMany(keys.items().first(10'000)).value(),
            Flags(10'000, 1));
  const auto remove = Proto<v1::RemoveRequest>(
      "name: 'set' items { texts: 'twice' } request_id { client: 'c' sequence: "
      "1 }");
  ASSERT_OK(client_.Call<v1::RemoveResponse>(remove));
  Restart(SIGKILL);
  EXPECT_TRUE(client_.Call<v1::RemoveResponse>(remove)->found(0));
  EXPECT_EQ(client_.Get("set")->items_added(), 10'001U);
  EXPECT_EQ(set.ContainsMany(keys.items().last(10'000))->present,
            Flags(10'000, 1));
  Out({"remove", "set"}, "twice\n");
  EXPECT_EQ(Out({"contains", "set", "twice"}), "false\ttwice\n");
}

TEST_F(Family, RemovingFromABloomFilterPointsToCuckoo) {
  Out({"create", "bloom", "seen"});
  EXPECT_THAT(Ctl({"remove", "seen", "a"}).err,
              HasSubstr("a cuckoo filter can"));
}

TEST_F(Family, SetsAreComparedSinglyAndAsUnions) {
  for (const auto& [name, items] :
       {std::pair{"a", "1\n2\n3"}, {"b", "2\n3\n4"}, {"c", "1"}}) {
    Out({"create", "minhash", name});
    Out({"add", name}, items);
  }
  EXPECT_EQ(Out({"similarity", "a", "b"}), "0.5\n");
  EXPECT_EQ(Out({"similarity", "a", "a"}), "1\n");
  EXPECT_EQ(Out({"distinct", "a", "b"}), "4\n");
  EXPECT_EQ(client_.Open<client::MinHash>("a")
                ->SimilarityTo({"b", "c"})
                ->in_both.estimate,
            3U);
  Out({"create", "hll", "other"});
  EXPECT_THAT(Ctl({"similarity", "a", "other"}).err, HasSubstr("kind differs"));
  EXPECT_THAT(Ctl({"similarity", "a", "missing"}).err,
              HasSubstr("no sketch named"));
}

TEST_F(Family, DocumentsAreTheSameFromFilesTextAndTheClient) {
  const std::string text =
      "the quick brown fox jumps over the lazy dog near the old river bank";
  const ScratchDir scratch;
  const std::string file = scratch / "file.txt";
  WriteFile(file,
            "\xef\xbb\xbfthe quick brown fox\r\njumps over the lazy dog near "
            "the old river bank");
  Out({"create", "lsh", "docs"});
  Out({"index", "docs", file});
  ASSERT_OK(client_.Call<v1::AddResponse>(Proto<v1::AddRequest>(
      "name: 'docs' documents { id: 'raw' text: '" + text + "' }")));
  const auto docs = client_.Open<client::LshIndex>("docs").value();
  EXPECT_TRUE(docs.Index("longer", text + " today").value());
  EXPECT_TRUE(docs.Index("other", Items({"x", "y"})).value());
  Restart(SIGKILL);

  EXPECT_THAT(Out({"similar", "docs", file}),
              testing::MatchesRegex("1.000\t" + file +
                                    "\n1.000\traw\n0.9..\tlonger\n"));
  EXPECT_EQ(Out({"similar", "docs", "--lines"}, "y\nx\n"), "1.000\tother\n");
  EXPECT_EQ(docs.SimilarToId("raw", 1).value(), Matches({{file, 1}}));
  Out({"remove", "docs", file});
  Restart(SIGTERM);
  EXPECT_EQ(Out({"clusters", "docs"}), "1\tlonger\n1\traw\n");
  EXPECT_TRUE(Fails(client_.Merge("copy", {"docs"}), Code::kFailedPrecondition,
                    "cannot be merged"));
  EXPECT_THAT(Ctl({"add", "docs", "x"}).err, HasSubstr("`index`"));
}

TEST_F(Family, AReleasedIndexKeepsItsWayOfReadingText) {
  ASSERT_OK(client_.Import("old", Golden("export-1/lsh-1.sketch")));
  for (const char* name : {"old", "new"}) {
    const auto index = client_.Create<client::LshIndex>(name, {.threshold = 1});
    ASSERT_OK(index);
    ASSERT_OK(index->Index("curly", "it’s one copy"));
    ASSERT_OK(client_.Call<v1::AddResponse>(Proto<v1::AddRequest>(
        std::format("name: '{}' create {{ lsh {{ threshold: 1 }} }} documents "
                    "{{ id: 'plain' text: \"it's one copy\" }}",
                    name))));
  }
  Restart(SIGKILL);
  EXPECT_EQ(Out({"similar", "old"}, "it’s one copy"), "1.000\tcurly\n");
  EXPECT_EQ(Out({"similar", "new"}, "it’s one copy"),
            "1.000\tcurly\n1.000\tplain\n");

  // A released client signs text without normalizing it.

  ASSERT_OK(client_.Rename("new", "kept"));
  ASSERT_OK(client_.Rename("old", "new"));
  const auto released = client_.Open<client::LshIndex>("new").value();
  ASSERT_OK(client_.Delete("new"));
  ASSERT_OK(client_.Rename("kept", "new"));
  EXPECT_TRUE(Fails(released.Index("a", "any text"), Code::kFailedPrecondition,
                    "upgrade the client"));
}

TEST_F(Family, AReleasedWindowCanBeCreatedAgain) {
  auto window = Window<BloomFilter>::Create(
                    {.capacity = 60}, {24h, 24, /*pools_max_bytes=*/false})
                    .value();
  ASSERT_OK(client_.Import("old", AnySketch(window).Export()));
  ASSERT_OK(client_
                .Create<client::BloomFilter>("old", {.capacity = 60},
                                             {.window = kDay})
                ->Add("a"));
  EXPECT_THAT(client_.Get("old")->guarantee(), HasSubstr("in each slice"));
}

TEST_F(Family, AShortSpanThatSlicesWouldStretchIsRefused) {
  const auto hll =
      client_.Create<client::HyperLogLog>("h", {}, {.window = kDay}).value();
  const Instant start = std::chrono::floor<std::chrono::hours>(Now() - 5h);
  ASSERT_OK(hll.At(start).Add("a"));
  EXPECT_TRUE(
      Fails(hll.During({.from = start + 1s, .to = start + 1h}).Distinct(),
            Code::kInvalidArgument, FormatInstant(start)));
  EXPECT_EQ(hll.During({.from = start, .to = start + 1h}).Distinct()->estimate,
            1U);
  EXPECT_THAT(Ctl({"distinct", "h", "--last", "5m"}).err,
              HasSubstr("--whole-slices"));
  EXPECT_EQ(Out({"distinct", "h", "--from", FormatInstant(start + 1s),
                 "--whole-slices"}),
            "1\n");
}

TEST_F(Family, AWindowAnswersForSpansAndSlices) {
  const auto top =
      client_.Create<client::TopK>("top", {}, {.window = kDay}).value();
  const Instant earlier = Now() - 5h;
  ASSERT_OK(top.At(earlier).Add("old", 5));
  ASSERT_OK(top.Add("new", 2));
  Restart(SIGKILL);
  EXPECT_EQ(Out({"top", "top"}), "5\told\n2\tnew\n");
  EXPECT_EQ(Out({"top", "top", "--last", "2h"}), "2\tnew\n");
  EXPECT_EQ(
      Out({"top", "top", "--to", FormatInstant(earlier + 1h), "--by-slice"}),
      FormatInstant(std::chrono::floor<std::chrono::hours>(earlier)) +
          "\t5\told\n");
  const auto series = top.TopBySlice().value();
  ASSERT_EQ(series.size(), 25U);
  for (const auto& [from, to, ranking] : series) {
    EXPECT_EQ(to - from, 1h);
    EXPECT_EQ(ranking.total_weight == 5, from <= earlier && earlier < to);
  }
  EXPECT_TRUE(Fails(top.Last(25h).Top(), Code::kOutOfRange, "1d long"));
}

TEST_F(Family, EachKindOfWindowGivesASeries) {
  const Instant earlier = Now() - 5h;
  const auto with = [&]<class Kind>(const char* name, std::type_identity<Kind>,
                                    auto item) {
    const Kind sketch =
        client_.Create<Kind>(name, {}, {.window = kDay}).value();
    EXPECT_OK(sketch.At(earlier).Add(item));
    return sketch.During({.from = earlier, .to = earlier + 1h});
  };
  const auto seen = with("seen", std::type_identity<client::BloomFilter>(), "a")
                        .ContainsBySlice({"a"})
                        .value();
  EXPECT_TRUE(seen.at(0).answer.present[0] && !seen.at(1).answer.present[0]);
  const auto counts =
      with("counts", std::type_identity<client::CountMin>(), "a")
          .CountBySlice({"a"})
          .value();
  EXPECT_TRUE(counts.at(0).answer.estimates[0] == 1 &&
              counts.at(1).answer.estimates[0] == 0);
  const auto set = with("set", std::type_identity<client::MinHash>(), "a");
  EXPECT_EQ(set.DistinctBySlice()->at(0).answer.estimate, 1U);
  EXPECT_EQ(set.SimilarityBySlice({"set"})->at(0).answer.jaccard, 1);
  EXPECT_EQ(with("values", std::type_identity<client::TDigest>(), 7.0)
                .DescribeBySlice({})
                ->at(0)
                .answer.max,
            7);
}

TEST_F(Family, LateAndFutureEventsAddNothing) {
  const auto seen =
      client_.Create<client::CuckooFilter>("seen", {}, {.window = kDay})
          .value();
  const auto late = client_.Call<v1::AddResponse>(Proto<v1::AddRequest>(
      "name: 'seen' items { texts: ['a', 'b'] } time { seconds: 1 }"));
  EXPECT_EQ(late->late(), 2U);
  EXPECT_TRUE(
      Fails(seen.At(Now() - 26h).Add("a"), Code::kOutOfRange, "too late"));
  EXPECT_TRUE(
      Fails(seen.At(Now() + 1h).Add("a"), Code::kInvalidArgument, "ahead"));
  EXPECT_THAT(Ctl({"add", "seen", "a", "--time", "1798761600000"}).err,
              HasSubstr("seconds since 1970"));
  EXPECT_EQ(client_.Get("seen")->items_added(), 0U);

  const auto then = seen.At(Now() - 3h);
  EXPECT_TRUE(then.Add("a").value());
  EXPECT_TRUE(Fails(seen.Remove("a"), Code::kInvalidArgument, "time"));
  EXPECT_TRUE(then.Remove("a").value());

  const auto plain = client_.Create<client::HyperLogLog>("plain", {}).value();
  EXPECT_TRUE(
      Fails(plain.At(Now()).Add("a"), Code::kFailedPrecondition, "no window"));
  EXPECT_TRUE(
      Fails(plain.Last(1h).Distinct(), Code::kFailedPrecondition, "no window"));
}

TEST_F(Family, UnionsAreAskedOfAnyKind) {
  for (const std::string name : {"day:1", "day:2"}) {
    Out({"create", "countmin", name, "--ignore-case", "--window", "1d"});
    Out({"add", name, "Home"});
  }
  EXPECT_EQ(Out({"count", "day:0", "--with", "day:1", "--with", "day:2",
                 "--skip-missing", "HOME"}),
            "2\tHOME\n");
  EXPECT_EQ(client_.UnionOf<client::CountMin>({.prefix = "day:"})
                ->Last(2h)
                .Count("home")
                .value(),
            2U);
  Out({"create", "countmin", "day:3", "--ignore-case"});
  EXPECT_THAT(Ctl({"count", "day:1", "--prefix", "day:", "x"}).err,
              HasSubstr("window differs (1d and none)"));
}

TEST_F(Family, ExpiryIsSetAtCreationAndCanBeChanged) {
  Out({"create", "hll", "a", "--idle-ttl", "7d"});
  EXPECT_THAT(Out({"create", "hll", "a", "--ttl", "1ms"}),
              HasSubstr("unless it is used"));
  Restart(SIGKILL);
  EXPECT_THAT(Out({"info", "a"}), HasSubstr("idle_ttl\t7d\n"));
  Out({"expire", "a", "--expire-at", "2999-01-01T01:00:00+01:00"});
  EXPECT_THAT(Out({"info", "a"}),
              HasSubstr("expires\t2999-01-01T00:00:00Z\nitems_added"));
  Out({"expire", "a", "--never"});
  EXPECT_FALSE(client_.Get("a")->has_expires_at());
  EXPECT_THAT(Ctl({"expire", "a"}).err, HasSubstr("--never"));
  EXPECT_TRUE(Fails(client_.SetExpiry("a", client::ExpireAt(Now() - 1min)),
                    Code::kOutOfRange, "has passed"));

  ASSERT_OK(client_.SetExpiry("a", client::ExpireAfter(1ms)));
  while (client_.Call<v1::GetStatusResponse>(v1::GetStatusRequest())
             ->memory_bytes() > 0) {
    std::this_thread::sleep_for(50ms);
  }
  EXPECT_TRUE(Fails(client_.Get("a"), Code::kNotFound));
}

TEST_F(Family, ALocalSketchMergesInOneCallAndComesBack) {
  TDigest local = TDigest::Create({}).value();
  ASSERT_OK(local.Add({{1, 2, 3}}));
  ASSERT_OK(client_.Merge("latency", local));
  EXPECT_EQ(client_.Merge("latency", local)->items_added(), 6U);
  EXPECT_TRUE(Fails(client_.Merge("latency", TDigest::Create({50}).value()),
                    Code::kFailedPrecondition, "compression differs"));
  EXPECT_TRUE(Fails(client_.Download<TopK>("latency"),
                    Code::kFailedPrecondition, "tdigest"));
  const TDigest copy = client_.Download<TDigest>("latency").value();

  auto recent = Window<HyperLogLog>::Create({}, kDay).value();
  auto ahead = recent;
  ASSERT_OK(recent.Apply({1}, Now()));
  ASSERT_OK(ahead.Apply({1}, Now() + 3h));
  EXPECT_TRUE(Fails(client_.Import("recent", AnySketch(ahead).Export()),
                    Code::kInvalidArgument, "ahead"));
  EXPECT_TRUE(
      Fails(client_.Merge("recent", ahead), Code::kInvalidArgument, "ahead"));
  EXPECT_EQ(client_.Merge("recent", recent)->items_added(), 1U);
  const auto back = client_.Download<Window<HyperLogLog>>("recent").value();

  server_.Stop();
  EXPECT_EQ(copy.Describe({{0.5}})->quantiles[0], 2);
  EXPECT_EQ(back.Ask({}, Now())->estimate, 1U);
}

class TightMemory : public WithServer {
 protected:
  TightMemory() : WithServer({"--max-memory", "3M"}) {}
};

TEST_F(TightMemory, AWindowTakesAddsThatNeedNoGrowth) {
  const auto seen =
      client_
          .Create<client::CuckooFilter>("seen", {.capacity = 1'000},
                                        {.window = {{24h * 1'000, 4}}})
          .value();
  const absl::Status full =
      seen.At(Now()).AddMany(Keys::Urls(0, 2'000'000).items()).status();
  ASSERT_TRUE(Fails(full, Code::kResourceExhausted, "memory"));
  EXPECT_OK(seen.Add("one"));
}

TEST_F(Family, TheExamplesRun) {
  const auto run = [&](const std::string& name,
                       std::vector<std::string> arguments = {},
                       std::string_view input = "") {
    arguments.insert(arguments.begin(), server_.address());
    const Exit exit =
        RunProgram("example_" + name, std::move(arguments), input);
    EXPECT_EQ(exit.code, 0) << exit.err;
    return exit.out;
  };
  EXPECT_EQ(run("spell_checker", {kWordListPath},
                "Call me Ishmael, and mind the speling."),
            "speling\n");
  EXPECT_THAT(run("trending_videos"),
              testing::MatchesRegex("Last hour:\n +[0-9]+ video-0\n.*Last five "
                                    "minutes:\n +[0-9]+ launch\n.*"));
  EXPECT_THAT(
      run("unique_visitors"),
      testing::MatchesRegex(
          "(.*: (9|10)[0-9][0-9] visitors.*\n){6}.*week: [34][0-9]{3} .*"));
  EXPECT_EQ(run("rate_limiter"), "Admitted 100 of 400\n");
  EXPECT_THAT(run("service_latency"),
              testing::MatchesRegex("40000 requests.*p50 (19|20)\\.. ms.*"));

  const ScratchDir scratch;
  const std::string license = ReadFile("/usr/share/common-licenses/GPL-3");
  WriteFile(scratch / "a", license);
  WriteFile(scratch / "b", "Reprinted. " + license.substr(500));
  WriteFile(scratch / "c", license.substr(0, 9'000));
  EXPECT_EQ(
      run("near_duplicates", {scratch / "a", scratch / "b", scratch / "c"}),
      std::format("{} {}\n", (scratch / "a").string(),
                  (scratch / "b").string()));
}

using GroupedAnswers = WithServer;

TEST_F(GroupedAnswers, ComeTypedThroughTheClient) {
  for (const auto& [name, value] :
       {std::pair("ms:shop:a", 10), {"ms:shop:b", 30}, {"ms:mail:a", 500}})
    ASSERT_OK(client_.Create<client::Histogram>(name, {})->Add(value));
  const auto all =
      client_.UnionOf<client::Histogram>({.prefix = "ms:"}).value();
  EXPECT_EQ(all.DescribeByGroup({})->at("ms:shop:b").sum, 30);
  const auto by_service =
      all.DescribeByGroup({.with_buckets = true}, {.part = 2}).value();
  EXPECT_EQ(by_service.size(), 2U);
  EXPECT_EQ(by_service.at("shop").sum, 40);
  EXPECT_EQ(by_service.at("shop").buckets->positive.size(), 2U);
  EXPECT_NEAR(by_service.at("mail").relative_error, 0.0054, 0.0001);

  ASSERT_OK(client_.Create<client::MinHash>("home", {})
                ->AddMany({"a", "b", "c", "d"}));
  ASSERT_OK(client_.Create<client::MinHash>("cart", {})
                ->AddMany({"b", "c", "d", "e"}));
  ASSERT_OK(client_.Create<client::MinHash>("paid", {})->Add("c"));
  const auto funnel =
      client_.UnionOf<client::MinHash>({.names = {"home", "cart"}}).value();
  EXPECT_EQ(funnel.Overlap({"paid"})->estimate, 2U);
  EXPECT_EQ(funnel.DistinctByGroup()->at("cart").estimate, 4U);
}

}  // namespace
}  // namespace sketchd
