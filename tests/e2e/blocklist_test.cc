#include <grpcpp/create_channel.h>

#include <atomic>
#include <format>
#include <thread>

#include "sketchd/v1/blocklist_service.grpc.pb.h"
#include "tests/e2e/fixture.h"

namespace sketchd {
namespace {

using namespace std::chrono_literals;
using blocklist::Verdict;
using testing::ElementsAre;
using testing::HasSubstr;

client::Feed Hosts(std::string_view name, size_t count) {
  client::Feed feed;
  for (size_t i = 0; i < count; ++i)
    feed.Add(std::format("{}-{}.example", name, i), i + 1);
  return feed;
}

class Blocklists : public WithServer {
 protected:
  const client::Blocklist list_ = client_.BlocklistNamed("list").value();
};

TEST_F(Blocklists, AMissingListIsAnErrorAndAnInvalidUrlIsNot) {
  EXPECT_TRUE(Fails(list_.Check({"a.example"}), Code::kNotFound));
  EXPECT_TRUE(Fails(list_.Block({"a.example"}), Code::kNotFound));
  EXPECT_TRUE(Fails(client_.Call<v1::QueryResponse>(Proto<v1::QueryRequest>(
                        "names: 'list' skip_missing: true check {}")),
                    Code::kNotFound));
  const auto loaded = list_.Load("feed", Hosts("bad", 1)).value();

  const auto response = client_.Call<v1::CheckResponse>(
      Proto<v1::CheckRequest>("name: 'list' urls { values: ['\\xff', "
                              "'a.example', 'x.bad-0.example'] }"));
  EXPECT_EQ(response->answer().DebugString(),
            Proto<v1::CheckAnswer>(
                std::format("verdicts: [VERDICT_INVALID, VERDICT_CLEAN, "
                            "VERDICT_BLOCKED] version: {} "
                            "matches {{ index: 2 rule {{ scope: SCOPE_DOMAIN "
                            "text: 'bad-0.example' }} source: 'feed' }}",
                            loaded.change().version()))
                .DebugString());

  std::vector<std::string> urls(10'000, "a.example");
  urls.push_back("http://" + std::string(wire::kMaxMessageBytes, 'x') +
                 "@bad-0.example/" + std::string(2 << 20, 'x'));
  const blocklist::Verdicts verdicts = list_.Check(urls).value();
  EXPECT_EQ(verdicts.verdicts.size(), urls.size());
  EXPECT_EQ(verdicts.matches.at(0).index, 10'000U);
  const std::string long_host = std::string(2 << 20, 'x') + ".bad-0.example";
  EXPECT_EQ(list_.Check({long_host})->verdicts[0], Verdict::kBlocked);
}

TEST_F(Blocklists, TheOperatorsRulesSurviveReloadsAndRestarts) {
  const auto check = [&] {
    return Out({"blocklist", "check", "list", "bad-0.example/ok",
                "bad-0.example/x", "own.example/kit/a", "own.example/"});
  };
  ASSERT_OK(list_.Load("feed", Hosts("bad", 2)));
  Out({"blocklist", "allow", "list", "bad-0.example/ok"});
  Out({"blocklist", "add", "list", "own.example/kit", "--scope", "dir"});
  EXPECT_THAT(
      Ctl({"blocklist", "add", "list", "own.example/", "not a url"}).err,
      HasSubstr("\"not a url\": not a URL"));
  EXPECT_THAT(Ctl({"blocklist", "remove", "list", "bad-1.example"}).err,
              HasSubstr("blocklist allow"));
  ASSERT_OK(list_.Load("feed", Hosts("bad", 3)));
  for (const int signal : {SIGKILL, SIGTERM}) {
    Restart(signal);
    EXPECT_EQ(check(),
              "allowed\tbad-0.example/ok\nblocked\tbad-0.example/"
              "x\nblocked\town.example/kit/a\nclean\town.example/\n");
  }
  EXPECT_THAT(Out({"blocklist", "rules", "list"}),
              HasSubstr("blocked\tdir\town.example/kit/"
                        "\nallowed\turl\tbad-0.example/ok\nprotected\thost\t"));
  EXPECT_EQ(Out({"blocklist", "rollback", "list"}),
            "feed: 0 added, 1 removed\n");
  EXPECT_THAT(Out({"blocklist", "sources", "list"}),
              testing::StartsWith("feed\t2\t20"));
  Out({"blocklist", "drop-source", "list", "feed"});
  Out({"blocklist", "unallow", "list", "bad-0.example/ok"});
  Out({"blocklist", "remove", "list", "own.example/kit/", "--scope", "dir"});
  EXPECT_THAT(check(), testing::Not(testing::ContainsRegex("blocked|allowed")));
}

TEST_F(Blocklists, TheOperatorsBareNameIsTheWholeSite) {
  ASSERT_OK(list_.Load("feed", Hosts("bad", 1)));
  ASSERT_OK(list_.Block({"site.example", "page.example/"}));
  ASSERT_OK(list_.Allow({"bad-0.example"}));
  EXPECT_TRUE(Fails(list_.Allow({"github.io"}), Code::kInvalidArgument,
                    "public suffix"));
  EXPECT_THAT(list_
                  .Check({"www.site.example/x", "page.example",
                          "page.example/x", "bad-0.example/x"})
                  ->verdicts,
              ElementsAre(Verdict::kBlocked, Verdict::kBlocked, Verdict::kClean,
                          Verdict::kAllowed));
}

TEST_F(Blocklists, ALoadIsAtomicUnderChecksAndCrashes) {
  constexpr size_t kRules = 300'000;  // Several records of the log.
  const std::array feeds = {Hosts("even", kRules), Hosts("odd", kRules)};
  ASSERT_OK(list_.Load("feed", feeds[0]));
  std::atomic<bool> loading = true;
  const std::jthread loader([&] {
    for (size_t round = 1; round <= 2 + Scaled(6); ++round) {
      const auto response = list_.Load("feed", feeds[round % 2]);
      EXPECT_TRUE(response.ok() && response->change().added() == kRules)
          << response.status();
    }
    loading = false;
  });
  const std::jthread checker([&] {
    std::vector<std::string> urls;
    for (size_t i = 0; i < 200; ++i)
      urls.push_back(
          std::format("{}-{}.example", i % 2 == 0 ? "even" : "odd", i * 1'499));
    for (uint64_t version = 0; loading;) {
      const blocklist::Verdicts answer = list_.Check(urls).value();
      ASSERT_GE(answer.version, std::exchange(version, answer.version));
      for (size_t i = 1; i < urls.size(); ++i)
        ASSERT_NE(answer.verdicts[i], answer.verdicts[i - 1]);
    }
  });
  for (int crash = 1; crash <= 5 && loading; ++crash) {
    std::this_thread::sleep_for(crash * 170ms);
    Restart(SIGKILL);
  }
}

TEST_F(Blocklists, RulesAreListedPageByPage) {
  ASSERT_OK(list_.Load("feed", Hosts("bad", 120'000)));
  std::set<std::string> texts;
  size_t pages = 0;
  ASSERT_OK(list_.ForEachPage(Proto<v1::ListRulesRequest>("source: 'feed'"),
                              [&](const v1::ListRulesResponse& page) {
                                for (const v1::Rule& rule : page.rules())
                                  ASSERT_TRUE(texts.insert(rule.text()).second);
                                ++pages;
                              }));
  EXPECT_EQ(texts.size(), 120'000U);
  EXPECT_GT(pages, 1U);
}

TEST_F(Blocklists, APullTakesADeltaWhereItCanAndVersionsNeverRepeat) {
  const ScratchDir scratch;
  const std::string file = scratch / "filter";
  const auto pull = [&] {
    const std::string out = Out({"blocklist", "pull", "list", file});
    return std::stoul(out.substr(out.rfind('\t')));
  };
  ASSERT_OK(list_.Load("feed", Hosts("bad", 50'000)));
  EXPECT_GT(pull(), 100'000U);
  const uint64_t version = list_.Block({"new.example"})->version();
  Restart(SIGTERM);
  EXPECT_LT(pull(), 200U);
  const std::string current = ReadFile(file);
  WriteFile(file, current.substr(0, 1'000));
  EXPECT_GT(pull(), 100'000U);
  EXPECT_EQ(ReadFile(file), current);
  WriteFile(scratch / "notes", "my notes");
  EXPECT_NE(Ctl({"blocklist", "pull", "list", scratch / "notes"}).code, 0);
  EXPECT_EQ(ReadFile(scratch / "notes"), "my notes");

  ASSERT_OK(client_.Delete("list"));
  EXPECT_GT(list_.Load("feed", Hosts("other", 10))->change().version(),
            version);
  blocklist::CompactFilter filter;
  ASSERT_OK(filter.Apply(current));
  ASSERT_OK(list_.Pull(filter));
  EXPECT_EQ(filter.prefixes().size(), 10U);

  // The right version with the wrong contents.
  filter.Advance({{5}}, filter.version());
  ASSERT_OK(list_.Pull(filter));
  EXPECT_EQ(filter.prefixes().size(), 10U);
}

TEST_F(Blocklists, MirrorsCarryRangesAndOlderOnesAreRefusedThem) {
  const auto pull_with_scheme = [&](int scheme) {
    const auto stub = v1::BlocklistService::NewStub(grpc::CreateChannel(
        server_.address(), grpc::InsecureChannelCredentials()));
    grpc::ClientContext context;
    const auto stream =
        stub->Pull(&context, Proto<v1::PullRequest>(std::format(
                                 "name: 'list' key_scheme: {}", scheme)));
    for (v1::PullResponse response; stream->Read(&response);) {
    }
    return stream->Finish().error_message();
  };
  ASSERT_OK(list_.Load("feed", Hosts("bad", 1)));
  client::BlocklistMirror mirror(list_, {.confirm_timeout = 50ms});
  ASSERT_OK(mirror.Refresh());
  EXPECT_THAT(pull_with_scheme(0), HasSubstr("reads URLs in an older way"));
  EXPECT_EQ(pull_with_scheme(2), "");

  ASSERT_OK(list_.Block({"192.0.2.0/25", "2001:db8::/32"}));
  EXPECT_THAT(pull_with_scheme(2), HasSubstr("knows no address ranges"));
  ASSERT_OK(mirror.Refresh());
  server_.Stop();
  EXPECT_THAT(mirror
                  .Check({"192.0.2.127", "[2001:db8::1]", "192.0.2.128",
                          "[2001:db9::]"})
                  .verdicts,
              ElementsAre(Verdict::kUnconfirmed, Verdict::kUnconfirmed,
                          Verdict::kClean, Verdict::kClean));
}

TEST_F(Blocklists, AMirrorClearsUrlsItselfAndNeverGuesses) {
  const std::vector<std::string> urls = {"good.example", "bad-0.example/x",
                                         "bad-1.example", "http://"};
  client::BlocklistMirror mirror(
      list_, {.refresh_every = 20ms, .confirm_timeout = 2s});
  EXPECT_EQ(mirror.Check({"good.example"}).verdicts[0], Verdict::kUnconfirmed);
  EXPECT_EQ(mirror.age(), std::nullopt);
  EXPECT_FALSE(mirror.last_refresh().ok());

  ASSERT_OK(list_.Load("feed", Hosts("bad", 2)));
  const uint64_t version = list_.Allow({"bad-1.example"})->version();
  while (!mirror.age() || mirror.Check({}).version != version)
    std::this_thread::sleep_for(10ms);
  const blocklist::Verdicts answer = mirror.Check(urls);
  EXPECT_THAT(answer.verdicts,
              ElementsAre(Verdict::kClean, Verdict::kBlocked, Verdict::kAllowed,
                          Verdict::kInvalid));
  EXPECT_EQ(answer.matches, list_.Check(urls)->matches);

  client::BlocklistMirror strict(list_,
                                 {.max_age = 1ms, .confirm_timeout = 50ms});
  ASSERT_OK(strict.Refresh());
  server_.Stop();
  EXPECT_THAT(mirror.Check(urls).verdicts,
              ElementsAre(Verdict::kClean, Verdict::kUnconfirmed,
                          Verdict::kUnconfirmed, Verdict::kInvalid));
  EXPECT_EQ(strict.Check(urls).verdicts[0], Verdict::kUnconfirmed);
  EXPECT_GE(mirror.age(), 1s);

  server_.Start();
  ASSERT_OK(client_.Delete("list"));
  EXPECT_TRUE(Fails(mirror.Refresh(), Code::kNotFound));
  EXPECT_EQ(mirror.Check(urls).verdicts[0], Verdict::kUnconfirmed);
}

}  // namespace
}  // namespace sketchd
