// sketchd and sketchctl, as a shell would run them.

#include <thread>
#include <unordered_map>

#include "tests/e2e/fixture.h"

namespace sketchd {
namespace {

using testing::HasSubstr;
using Arguments = std::vector<std::string>;

std::string Lines(Items items) {
  std::string lines;
  for (const std::string_view item : items) (lines += item) += '\n';
  return lines;
}

class Programs : public WithServer {
 protected:
  Exit Try(Arguments arguments, std::string_view input = "") {
    arguments.insert(arguments.begin(), {"--server", server_.address()});
    return RunProgram("sketchctl", std::move(arguments), input);
  }

  std::string Ctl(const Arguments& arguments, std::string_view input = "") {
    const Exit exit = Try(arguments, input);
    EXPECT_EQ(exit.code, 0) << exit.err;
    return exit.out;
  }

  void ExpectError(const Exit& exit, const std::string& words) {
    EXPECT_NE(exit.code, 0);
    EXPECT_EQ(exit.out, "");
    EXPECT_THAT(exit.err, HasSubstr(words));
  }
};

TEST_F(Programs, SpellCheckCountMergeKillAndAnswerTheSame) {
  Ctl({"create", "bloom", "english", "--capacity", "350K", "--ignore-case"});
  Ctl({"add", "english", "--file", kWordListPath});
  EXPECT_EQ(
      Ctl({"contains", "english", "--words"}, "The whael is naïve? Zürich.\n"),
      "true\tThe\nfalse\twhael\ntrue\tis\nfalse\tnaïve\ntrue\tZürich\n");
  EXPECT_EQ(
      Ctl({"contains", "english", "--file", kWordListPath}).find("false\t"),
      std::string::npos);

  // The whole dictionary straight from its file, split by sketchctl.
  Ctl({"create", "countmin", "book"});
  Ctl({"add", "book", "--file", kDictionaryPath, "--words"});
  EXPECT_GT(client_.Get("book")->items_added(), 5'000'000U);

  // Its halves as lines, so that the test knows the true counts.
  const Keys words = Keys::DictionaryWords();
  const Items halves[] = {words.items().first(words.size() / 2),
                          words.items().subspan(words.size() / 2)};
  for (const std::string kind : {"countmin", "hll"}) {
    for (const int half : {0, 1}) {
      Ctl({"create", kind, kind + std::to_string(half)});
      Ctl({"add", kind + std::to_string(half)}, Lines(halves[half]));
    }
    Ctl({"merge", kind, kind + "0", kind + "1"});
    EXPECT_EQ(client_.Get(kind)->items_added(), words.size());
  }
  std::unordered_map<std::string_view, uint64_t> truth;
  for (const std::string_view word : words.items()) ++truth[word];
  EXPECT_NEAR(std::stod(Ctl({"distinct", "hll"})), truth.size(),
              0.04 * truth.size());
  EXPECT_EQ(Ctl({"distinct", "hll"}), Ctl({"distinct", "hll0", "hll1"}));
  for (const char* word : {"the", "whale", "Whale", "zymurgies"}) {
    const uint64_t estimate = std::stoull(Ctl({"count", "countmin", word}));
    EXPECT_GE(estimate, truth[word]);
    EXPECT_LE(estimate, truth[word] + words.size() / 100'000);
  }
  EXPECT_NEAR(std::stod(Ctl({"count", "book", "the"})), truth["the"],
              0.001 * truth["the"]);

  const std::string sample = Lines(words.items().first(50'000));
  const auto answers = [&] {
    return Ctl({"contains", "english"}, sample) +
           Ctl({"count", "countmin"}, sample) + Ctl({"count", "book"}, sample) +
           Ctl({"distinct", "hll"}) + Ctl({"list"});
  };
  const std::string before = answers();
  for (const int signal : {SIGKILL, SIGTERM}) {
    Restart(signal);
    EXPECT_TRUE(answers() == before);
  }
}

TEST_F(Programs, EveryCommandPrintsItsColumns) {
  const ScratchDir scratch;
  EXPECT_THAT(
      Ctl({"create", "countmin", "c", "--total", "1M", "--overcount", "100"}),
      HasSubstr("at most 0.0001 of the total"));
  EXPECT_EQ(Ctl({"add", "c", "a", "b\tc\n", "--weight", "5B"}), "");
  Ctl({"add", "c", "--column", "page"}, "id;Page\r\n1;a\r\n");
  EXPECT_EQ(Ctl({"count", "c", "a", "b\tc\n", "z"}),
            "5000000001\ta\n5000000000\tb\\tc\\n\n0\tz\n");
  EXPECT_THAT(
      Ctl({"--json", "count", "c", "a"}),
      HasSubstr(R"({"count":{"estimates":["5000000001"],"max_overcount":)"));
  EXPECT_THAT(Ctl({"info", "c"}), HasSubstr("kind\tcountmin\nerror\t0.0001\n"));

  Ctl({"export", "c", scratch / "c.sketch"});
  Ctl({"import", "d", scratch / "c.sketch"});
  Ctl({"rename", "d", "e"});
  Ctl({"delete", "c"});
  EXPECT_EQ(Ctl({"list"}), "e\tcountmin\t3\t1087320\n");
  Ctl({"snapshot"});
  EXPECT_THAT(Ctl({"status"}), HasSubstr("log_bytes\t0\nwrites\taccepted\n"));
}

TEST_F(Programs, TopQuantileAndRankPrintTheirColumns) {
  Ctl({"create", "topk", "t", "-k", "5"});
  Ctl({"add", "t", "--words"}, "b a b c b a");
  Ctl({"add", "t", "x\ty", "--weight", "9"});
  EXPECT_EQ(Ctl({"top", "t", "-k", "3"}), "9\tx\\ty\n3\tb\n2\ta\n");

  Ctl({"create", "tdigest", "d"});
  ExpectError(Try({"quantile", "d", "0.5"}), "is empty");
  Ctl({"add", "d", "-5", "+1e3"});
  Ctl({"add", "d", "--column", "ms"}, "id;ms\r\n1;2.5\r\n2;7\r\n");
  ExpectError(Try({"add", "d"}, "1\n1,234\n"), "line 2: \"1,234\" is not");
  ExpectError(Try({"quantile", "d", "99"}), "p99 is 0.99");
  EXPECT_EQ(Ctl({"quantile", "d", "0", ".5", "1"}),
            "-5\t0\n2.5\t.5\n1000\t1\n");
  EXPECT_EQ(Ctl({"rank", "d", "-6", "7"}), "0\t-6\n0.75\t7\n");
}

TEST_F(Programs, ErrorsGoToStandardErrorWithTheirCause) {
  ExpectError(Try({"contains", "none", "a"}), "no sketch named \"none\"");
  ExpectError(Try({"create", "blom", "b"}), "one of: bloom, cuckoo, countmin");
  ExpectError(Try({"add", "none"}, ""), "no sketch named");
  ExpectError(Try({"create", "bloom", "b", "--capacity", "1,000"}),
              "--capacity");
  ExpectError(Try({"create", "hll", "h", "--error", "nan"}),
              "above 0 and below 1");
  ExpectError(Try({"import", "x", kWordListPath}), "not an exported sketch");

  Ctl({"create", "bloom", "b", "--capacity", "20K", "--fixed"});
  ExpectError(Try({"add", "b", "--file", "missing.txt"}),
              "cannot open missing.txt");
  ExpectError(Try({"add", "b", "--file", kWordListPath}),
              "after adding the first 16,384 items: the filter is full");
  server_.Stop();
  ExpectError(Try({"list"}), "start one with `sketchd`");
}

TEST_F(Programs, ASecondServerRefusesTheSameDirectoryOrPort) {
  const ScratchDir scratch;
  ExpectError(RunProgram("sketchd", {"--listen", "127.0.0.1:0", "--data-dir",
                                     server_.data_dir()}),
              "another sketchd is using");
  ExpectError(RunProgram("sketchd", {"--listen", server_.address(),
                                     "--data-dir", scratch / "d"}),
              "cannot listen on");
}

TEST_F(Programs, ShutdownSnapshotsAndDamageStopsStartUp) {
  Ctl({"create", "hll", "h"});
  Ctl({"add", "h", "a secret item"});
  ASSERT_EQ(server_.Stop(), 0);
  EXPECT_THAT(server_.log(), testing::Not(HasSubstr("secret")));

  const auto snapshot = server_.data_dir() / "00000000000000000002.snapshot";
  std::string bytes = ReadFile(snapshot);
  ASSERT_FALSE(bytes.empty());
  bytes.back() ^= 1;
  WriteFile(snapshot, bytes);
  ExpectError(RunProgram("sketchd", {"--listen", "127.0.0.1:0", "--data-dir",
                                     server_.data_dir()}),
              snapshot.string() + " is damaged at offset");
}

TEST(Sketchd, TakesSnapshotsOnATimerSetInItsConfigFile) {
  const ScratchDir scratch;
  WriteFile(scratch / "sketchd.conf",
            "\ufeffsnapshot-every =\u00a0"
            "20ms\r\n");
  const ServerProcess server({"--config", scratch / "sketchd.conf"});
  const client::Client client(server.address());
  ASSERT_OK(client.Create("h", HllSpec()));
  while (exists(server.data_dir() / "00000000000000000001.log")) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(client.Call<v1::GetStatusResponse>(v1::GetStatusRequest())
                ->snapshot_position(),
            1U);
}

TEST(Sketchd, ListensOnLoopbackByDefault) {
  EXPECT_THAT(RunProgram("sketchd", {"--help"}).out,
              HasSubstr("=127.0.0.1:7464"));
}

}  // namespace
}  // namespace sketchd
