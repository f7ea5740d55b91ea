#include <format>
#include <random>

#include "core/blocklist/address.h"
#include "core/blocklist/blocklist.h"
#include "core/blocklist/feed_builder.h"
#include "core/sketch/any_sketch.h"
#include "tests/support/checks.h"

namespace sketchd::blocklist {
namespace {

// "scope text", or why there is no rule.
std::string RuleInFeed(std::string_view entry) {
  FeedBuilder builder;
  EXPECT_OK(builder.Add(entry, std::nullopt, 1));
  if (!builder.report().notes.empty()) return builder.report().notes[0].reason;
  const RuleSet rules =
      RuleSet::FromRecords(builder.Finish({}).value()).value();
  const Rule rule = *rules.begin();
  constexpr std::array kScopes = {"url",    "dir",     "host",
                                  "domain", "adblock", "range"};
  return std::format("{} {}", kScopes.at(std::to_underlying(rule.scope)),
                     rule.text);
}

TEST(Ranges, EachSpellingGivesOneRuleOrSaysWhatIsWrong) {
  constexpr char kReserved[] = "private, loopback or reserved addresses";
  const std::map<std::string_view, std::vector<std::string_view>> cases = {
      {"range 192.0.2.0/24",
       {"192.0.2.0/24", "192.0.2.77/24", "192.0.2.0/255.255.255.0",
        "192.0.2.0-192.0.2.255", "192.0.2.0 \u2013 192.0.2.255",
        "192[.]0[.]2[.]0/24", "::ffff:192.0.2.0/120", "64:ff9b::c000:200/120"}},
      {"range 2001:db8::/32", {"2001:DB8:0::/32", "[2001:db8::]/32"}},
      {"range 192.0.2.5-192.0.2.9", {"192.0.2.5 - 192.0.2.9"}},
      {"range 3fff::1-3fff::2", {"3fff::1-3fff::2"}},
      {"range 11.0.0.0/8", {"11.0.0.0/8"}},
      {"host 192.0.2.1", {"192.0.2.1/32", "192.0.2.1-192.0.2.1"}},
      {"url 192.0.2.0/24", {"http://192.0.2.0/24", "192.0.2.0:80/24"}},
      {"url 192.0.2.0/404", {"192.0.2.0/404"}},
      {"url 192.0.2.0/32.arm", {"192.0.2.0/32.arm"}},
      {"a range with something after its prefix",
       {"192.0.2.0/24;SBL1", "192.0.2.0/24,", "192.0.2.0/24 ; x",
        "192.0.2.0/24\u200b"}},
      {"url 10.0.0.1/x", {"10.0.0.1/x"}},
      {"domain 192.0.2.1-static.example", {"192.0.2.1-static.example"}},
      {"a range whose prefix is not from /0 to /32",
       {"192.0.2.0/33", "192.0.2.0/24.", "192.0.2.0/255.0.255.0"}},
      {"a range that ends before it starts", {"192.0.2.9-192.0.2.5"}},
      {"a range that mixes IPv4 and IPv6", {"192.0.2.9-2001:db8::"}},
      {"not a range such as 192.0.2.0/24 or 192.0.2.5-192.0.2.9",
       {"192.0.2.5-9", "192.000.002.000/24"}},
      {"wider than a /8", {"12.0.0.0/7", "0.0.0.0/0", "11.0.0.0-12.0.0.0"}},
      {"wider than a /16", {"2a00::/15", "::/0"}},
      {kReserved,
       {"10.1.0.0/16", "127.0.0.1", "http://192.168.1.1/", "172.0.0.0/8",
        "0.0.0.0/8", "100.64.0.0/10", "239.0.0.0/24", "fd00::/48", "fe80::1",
        "::1", "::ffff:10.0.0.0/112"}}};
  for (const auto& [expected, entries] : cases) {
    for (const std::string_view entry : entries)
      EXPECT_EQ(RuleInFeed(entry), expected) << entry;
  }
}

TEST(Ranges, EverySpellingOfAnAddressMatchesAndNoNameDoes) {
  Blocklist list = Blocklist::Create({}).value();
  RuleParser parser;
  for (const char* text : {"192.0.2.0/24", "::/0"}) {
    const RuleSet rules =
        RuleSet::Of({parser.Parse(text, Scope::kRange).value()});
    ASSERT_OK(list.Apply({EditOwn{Own::kBlocked, false, rules.records()}}));
  }
  for (const std::string_view url :
       {"192.0.2.255:8080/x?y", "http://0xc0.0.2.1", "http://3221225985",
        "http://0300.0.513", "http://192.0.2.1.", "http://[::ffff:c000:201]",
        "http://[64:ff9b::192.0.2.1]", "http://１９２.0.2.1", "[::]",
        "[ffff::1]"})
    EXPECT_EQ(list.Check({&url, 1}).verdicts[0], Verdict::kBlocked) << url;
  for (const std::string_view url :
       {"192.0.1.255", "192.0.3.0", "[::ffff:192.0.3.0]", "192.0.2.1.example",
        "http://192.0.2.1@a.example"})
    EXPECT_EQ(list.Check({&url, 1}).verdicts[0], Verdict::kClean) << url;
}

// Random changes to the ranges among 256 addresses, beside a plain model of
// them.
class RandomRanges : public testing::TestWithParam<bool> {
 protected:
  using Span = std::pair<int, int>;

  // Those of IPv6 are far enough apart for the filter to tell.
  static Address AddressAt(int place) {
    Address address =
        *Address::Parse(GetParam() ? "2001:db8::" : "203.0.113.0");
    address.number += static_cast<Uint128>(place) << (GetParam() ? 80 : 0);
    return address;
  }
  static std::string TextOf(Span span) {
    return AddressRange{AddressAt(span.first), AddressAt(span.second)}.Text();
  }
  static int NarrowestAround(int place, const std::set<Span>& spans) {
    int narrowest = INT_MAX;
    for (const auto& [first, last] : spans) {
      if (first <= place && place <= last)
        narrowest = std::min(narrowest, last - first);
    }
    return narrowest;
  }

  Span RandomSpan() {
    const int first = static_cast<int>(random_() % 200);
    return {first, first + static_cast<int>(random_() % 8 * (random_() % 8))};
  }

  void LoadASource() {
    const size_t source = random_() % sources_.size();
    FeedBuilder builder;
    sources_[source].clear();
    for (int line = 1; line <= 4; ++line)
      ASSERT_OK(
          builder.Add(TextOf(*sources_[source].insert(RandomSpan()).first),
                      std::nullopt, line));
    ASSERT_OK(list_.Apply({LoadSource{std::to_string(source),
                                      builder.Finish({}).value(), true}}));
  }

  void EditOwnRules() {
    const size_t set = random_() % 2;
    const bool remove = own_[set].size() > 3;
    const Span span = remove ? *own_[set].begin() : RandomSpan();
    own_[set].erase(span);
    if (!remove) own_[set].insert(span), own_[1 - set].erase(span);
    RuleParser parser;
    const RuleSet rules =
        RuleSet::Of({parser.Parse(TextOf(span), Scope::kRange).value()});
    ASSERT_OK(
        list_.Apply({EditOwn{static_cast<Own>(set), remove, rules.records()}}));
  }

  void ExpectTheModelsAnswer(int place, const CompactFilter& mirror) {
    const int block = NarrowestAround(place, own_[0]);
    const int allow = NarrowestAround(place, own_[1]);
    const bool is_listed =
        std::min({block, NarrowestAround(place, sources_[0]),
                  NarrowestAround(place, sources_[1])}) < INT_MAX;
    const std::string host = AddressAt(place).Host();
    const std::string_view url = host;
    EXPECT_EQ(list_.Check({&url, 1}).verdicts[0],
              allow < block ? Verdict::kAllowed
              : is_listed   ? Verdict::kBlocked
                            : Verdict::kClean)
        << url;
    mirror.Screen({&url, 1}, [&](size_t, const Screened& screened) {
      EXPECT_EQ(screened.is_flagged(), is_listed) << url;
    });
  }

  std::mt19937_64 random_{7};
  Blocklist list_ = Blocklist::Create({}).value();
  std::array<std::set<Span>, 2> sources_;
  std::array<std::set<Span>, 2> own_;
};

TEST_P(RandomRanges, TheNarrowestOwnRuleWinsAndMirrorsFollowByDeltas) {
  CompactFilter mirror;
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    LoadASource();
    EditOwnRules();
    if (round % 5 == 0)
      list_ = *AnySketch::Import(AnySketch(list_).Export())->As<Blocklist>();
    const std::string update = list_.FilterUpdateFrom(mirror.version());
    EXPECT_EQ(CompactFilter().Apply(update).ok(), round == 0);
    ASSERT_OK(mirror.Apply(update));
    for (int place = 0; place < 256; ++place)
      ExpectTheModelsAnswer(place, mirror);
  }
}

INSTANTIATE_TEST_SUITE_P(IsV6, RandomRanges, testing::Bool());

}  // namespace
}  // namespace sketchd::blocklist
