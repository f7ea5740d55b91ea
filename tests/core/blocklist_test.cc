#include "core/blocklist/blocklist.h"

#include <format>

#include "core/base/checksum.h"
#include "core/blocklist/feed_builder.h"
#include "core/sketch/any_sketch.h"
#include "tests/support/checks.h"

namespace sketchd::blocklist {
namespace {

using Texts = std::vector<std::string>;

Texts Hosts(std::string_view name, size_t count) {
  Texts hosts;
  for (size_t i = 0; i < count; ++i)
    hosts.push_back(std::format("{}-{}.example", name, i));
  return hosts;
}

class BlocklistTest : public testing::Test {
 protected:
  absl::StatusOr<Changed> Load(const std::string& source, const Texts& entries,
                               bool allow_shrink = false) {
    FeedBuilder builder;
    for (size_t i = 0; i < entries.size(); ++i)
      EXPECT_OK(builder.Add(entries[i], std::nullopt, i + 1));
    SKETCHD_ASSIGN_OR_RETURN(const std::string records,
                             builder.Finish(list_.held_back()));
    report_ = builder.report();
    return list_.Apply({LoadSource{source, records, allow_shrink}});
  }

  void Edit(Own set, std::string_view text, Scope scope, bool remove = false) {
    const RuleSet rules = RuleSet::Of({parser_.Parse(text, scope).value()});
    ASSERT_OK(list_.Apply({EditOwn{set, remove, rules.records()}}));
  }

  // A letter for each: Clean, Blocked, Allowed or Invalid.
  std::string Check(const Texts& urls) const {
    std::string letters;
    for (const Verdict verdict :
         list_.Check(std::vector<std::string_view>(urls.begin(), urls.end()))
             .verdicts) {
      letters += "CBAI"[static_cast<int>(verdict)];
    }
    return letters;
  }

  // Whatever its history, the filter must be the one that the rules give.
  void TearDown() override {
    const std::string bytes = AnySketch(list_).Export();
    const AnySketch reloaded = AnySketch::Import(bytes).value();
    EXPECT_TRUE(reloaded.As<Blocklist>()->filter().Whole() ==
                list_.filter().Whole());
    EXPECT_TRUE(reloaded.Export() == bytes);
  }

  Blocklist list_ = Blocklist::Create({}).value();
  RuleParser parser_;
  FeedReport report_;
};

TEST_F(BlocklistTest, EachScopeCoversWhatItSays) {
  ASSERT_OK(
      Load("feed", {"http://url.example/a", "http://url.example/q?id=1",
                    "dir.example/kit/", "https://root.example/",
                    "*.star.example", "192.0.2.1:81", "spa.example/#/x"}));
  Edit(Own::kBlocked, "host.example", Scope::kHost);
  EXPECT_EQ(Check({"https://url.example/a", "url.example/a?x", "url.example/a/",
                   "url.example/", "www.url.example/a"}),
            "BBCCC");
  EXPECT_EQ(
      Check({"url.example/q?id=1#f", "url.example/q?id=2", "url.example/q"}),
      "BCC");
  EXPECT_EQ(Check({"dir.example/kit", "dir.example/kit/a/b?c",
                   "dir.example/kitchen", "dir.example/"}),
            "BBCC");
  EXPECT_EQ(Check({"host.example/x", "www.host.example", "a.b.root.example/x",
                   "notroot.example", "star.example"}),
            "BCBCB");
  EXPECT_EQ(Check({"http://0xc0000201/x", "spa.example/other", "mailto:x",
                   "http://"}),
            "BCII");
  EXPECT_EQ(list_.Check({{"a.example", "x.star.example/y"}}).matches,
            std::vector<Match>({{1, Scope::kDomain, "star.example", "feed"}}));
}

TEST_F(BlocklistTest, RulesWorkAtAnyDepth) {
  const std::string directory = "a.example/1/2/3/4/5/6/7/8/9/10/11/12/";
  const std::string domain = "a.b.c.d.e.f.g.h.i.j.k.example";
  ASSERT_OK(Load("feed", {directory, domain}));
  EXPECT_EQ(Check({directory + "x/y", "x.y." + domain,
                   directory + std::string(100'000, 'x'), "a.example/1/2/"}),
            "BBBC");
}

TEST_F(BlocklistTest, ATinyFilterBlocksNoInnocentUrl) {
  list_ = Blocklist::Create({.prefix_bits = 12}).value();
  ASSERT_OK(Load("feed", Hosts("bad", 20'000)));
  EXPECT_GT(list_.stats().error, 0.99);
  EXPECT_EQ(Check(Hosts("good", 20'000)), std::string(20'000, 'C'));
  EXPECT_EQ(Check(Hosts("bad", 20'000)), std::string(20'000, 'B'));
}

TEST_F(BlocklistTest, APrefixLeavesOnlyWithItsLastRule) {
  list_ = Blocklist::Create({.prefix_bits = 12}).value();
  const auto prefix_of = [](const std::string& host) {
    return HostRule(Scope::kHost, host).key >> 52;
  };
  const Texts hosts = Hosts("bad", 100'000);
  const std::string twin = *std::find_if(
      hosts.begin() + 1, hosts.end(), [&](const std::string& host) {
        return prefix_of(host) == prefix_of(hosts[0]);
      });
  ASSERT_OK(Load("a", {hosts[0]}));
  ASSERT_OK(Load("b", {twin}));
  ASSERT_OK(Load("c", {twin}));
  EXPECT_EQ(list_.filter().prefixes().size(), 1U);
  for (const char* source : {"a", "b"}) {
    ASSERT_OK(list_.Apply({DropSource{source}}));
    EXPECT_EQ(Check({hosts[0], twin}), "CB");
  }
  ASSERT_OK(list_.Apply({DropSource{"c"}}));
  EXPECT_EQ(list_.filter().prefixes().size(), 0U);
}

TEST_F(BlocklistTest, SuffixesAndSharedHostsAreHeldBack) {
  Edit(Own::kProtected, "files.shared.example", Scope::kHost);
  ASSERT_OK(Load(
      "feed", {"co.uk", "example", "https://files.shared.example/",
               "shared.example", "github.com", "files.shared.example/u/x.exe",
               "ann.files.shared.example", "github.com"}));
  EXPECT_EQ(report_.counts, decltype(report_.counts)({2, 1, 5, 0, 0}));
  const Texts urls = {"files.shared.example/u/x.exe",
                      "ann.files.shared.example", "files.shared.example/ok",
                      "www.shared.example"};
  EXPECT_EQ(Check(urls), "BBCC");
  EXPECT_EQ(list_.filter().prefixes().size(), 2U);
  Edit(Own::kProtected, "files.shared.example", Scope::kHost, /*remove=*/true);
  EXPECT_EQ(Check(urls), "BBBB");
}

TEST_F(BlocklistTest, TheOperatorsNarrowestRuleBeatsEveryFeed) {
  Edit(Own::kAllowed, "a.example", Scope::kDomain);
  Edit(Own::kBlocked, "a.example/kit", Scope::kDirectory);
  Edit(Own::kAllowed, "a.example/kit/ok", Scope::kUrl);
  ASSERT_OK(Load("feed", {"a.example/bad", "b.example"}));
  EXPECT_EQ(Check({"a.example/bad", "a.example/kit/x", "a.example/kit/ok",
                   "b.example"}),
            "ABAB");
  Edit(Own::kBlocked, "a.example/kit/ok", Scope::kUrl);
  Edit(Own::kAllowed, "a.example", Scope::kDomain, /*remove=*/true);
  EXPECT_EQ(Check({"a.example/bad", "a.example/kit/ok", "a.example/"}), "BBC");
}

TEST_F(BlocklistTest, ALoadThatShrinksIsRefusedAndAnyOtherCanBeRolledBack) {
  ASSERT_OK(Load("other", {"other.example"}));
  ASSERT_OK(Load("feed", Hosts("old", 4)));
  EXPECT_TRUE(Fails(Load("feed", Hosts("new", 1)), Code::kFailedPrecondition,
                    "under half"));
  EXPECT_TRUE(Fails(Load("fresh", {}), Code::kFailedPrecondition, "no rules"));
  EXPECT_TRUE(Fails(Load("feed", {"404", "Not Found"}, true),
                    Code::kInvalidArgument, "line 1"));
  const Changed changed =
      Load("feed", {"old-0.example", "new.example"}).value();
  EXPECT_EQ(std::pair(changed.added, changed.removed), std::pair(1UL, 3UL));
  const Texts urls = {"old-0.example", "old-1.example", "new.example",
                      "other.example"};
  EXPECT_EQ(Check(urls), "BCBB");
  ASSERT_OK(Load("feed", {"old-0.example", "new.example"}));

  EXPECT_GT(list_.Apply({RollBack()})->version, changed.version);
  EXPECT_TRUE(
      Fails(list_.Apply({RollBack()}), Code::kFailedPrecondition, "already"));
  EXPECT_EQ(Check(urls), "BBCB");
  ASSERT_OK(list_.Apply({RollBack{"other"}}));
  ASSERT_OK(Load("feed", {}, true));
  EXPECT_EQ(Check(urls), "CCCC");
}

TEST_F(BlocklistTest, BytesMatchTheGoldenFileAndForgedOnesDoNoHarm) {
  ASSERT_OK(Load("feed", {"a.example", "b.example/kit/"}));
  ASSERT_OK(Load("feed", {"a.example", "c.example/x?y"}));
  Edit(Own::kAllowed, "a.example/ok", Scope::kUrl);
  const std::string bytes = AnySketch(list_).Export();
  EXPECT_EQ(Golden("export-1/blocklist.sketch"), bytes);
  size_t accepted = 0;
  for (size_t i = 0; i < bytes.size() - 8; ++i) {
    std::string forged = bytes.substr(0, bytes.size() - 8);
    forged[i] = static_cast<char>(~forged[i]);
    const absl::StatusOr<AnySketch> sketch =
        AnySketch::Import(forged + Encode(Checksum(forged)));
    if (!sketch.ok()) continue;
    ++accepted;
    Blocklist list = *sketch->As<Blocklist>();
    list.Apply({RollBack()}).IgnoreError();
    EXPECT_EQ(list.Check({{"innocent.example"}}).verdicts[0], Verdict::kClean);
    // A mirror must not clear what the list still blocks.
    CompactFilter mirror;
    ASSERT_OK(mirror.Apply(list.FilterUpdateFrom(0))) << i;
    const std::vector<std::string_view> urls = {"a.example", "b.example/kit/x",
                                                "c.example/x?y"};
    const Verdicts answer = list.Check(urls);
    mirror.Screen(urls, [&](size_t url, const Screened& screened) {
      EXPECT_TRUE(answer.verdicts[url] != Verdict::kBlocked ||
                  screened.is_flagged())
          << i;
    });
  }
  EXPECT_GT(accepted, 0U);
  EXPECT_LT(accepted, bytes.size() - 20);
}

}  // namespace
}  // namespace sketchd::blocklist
