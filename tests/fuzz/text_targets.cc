#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <format>

#include "cli/feed_reader.h"
#include "cli/list_export.h"
#include "cli/records.h"
#include "core/blocklist/address.h"
#include "core/blocklist/host.h"
#include "proto/wire/blocklist.h"
#include "server/http/safe_browsing_api.h"
#include "tests/fuzz/targets.h"

namespace sketchd::fuzz {
namespace {

// The canonical form is its own, and a URL is blocked by the rules made from
// it.
void RunUrl(std::string_view bytes) {
  blocklist::Url url;
  if (url.Parse(bytes) &&
      (url.is_address() || !blocklist::EndsInNumber(url.host()))) {
    blocklist::Url again;
    Require(again.Parse("http://" + url.text()) && again.text() == url.text());
  }
  if (const auto range = blocklist::AddressRange::Parse(bytes); range.ok())
    Require(blocklist::AddressRange::Parse(range->Text()).value() == *range);
  using enum blocklist::Scope;
  for (const blocklist::Scope scope :
       {kUrl, kDirectory, kHost, kDomain, kRange}) {
    blocklist::RuleParser parser;
    const absl::StatusOr<blocklist::Rule> rule = parser.Parse(bytes, scope);
    if (!rule.ok()) continue;
    Require(blocklist::Url().Parse("http://" + rule->FirstUrl()));
    Hashes keys;
    AppendKeys(parser.url(), keys);
    Require(rule->Covers(parser.url()) &&
            (rule->scope == kRange || std::ranges::contains(keys, rule->key)));
    Require(blocklist::RuleSet::FromRecords(
                std::string(blocklist::RuleSet::Of({*rule}).records()))
                .ok());
  }
}

Seeds UrlSeeds() {
  return {"https://user:pw@Www.Bad.Example.:8080/a/../b/./c%2525%32%35?q=1#f",
          "hxxp://bad[.]example\\kit\\",
          "*.bücher.example",
          "http://0x7f.1/",
          "192.0.2.5 - 192.0.2.9",
          "[::ffff:192.0.2.0]/120",
          "http://[2001:db8::ffff:1.2.3.4]/x",
          "ws:\t//xn--bcher-kva.example/%ff"};
}

// Every rule of a feed that loads is one that the list takes, and can export
// and publish.
void RunFeed(std::string_view bytes) {
  static const int file = memfd_create("feed", MFD_CLOEXEC);
  Require(ftruncate(file, 0) == 0 &&
          pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  const absl::StatusOr<client::Feed> feed =
      cli::ReadFeed({{std::format("/proc/self/fd/{}", file)}});
  if (!feed.ok()) return;
  blocklist::FeedBuilder builder;
  for (const v1::LoadRequest& part : feed->parts()) {
    const auto entries = wire::ReadUrls(part.entries()).value();
    for (int i = 0; i < std::ssize(entries); ++i) {
      Require(builder
                  .Add(entries[i], wire::ReadScope(part.scopes(i)).value(),
                       part.lines(i))
                  .ok());
    }
  }
  const absl::StatusOr<std::string> records = builder.Finish({});
  if (!records.ok()) return;
  Blocklist list = Blocklist::Create({}).value();
  Require(list.Apply({blocklist::LoadSource{"feed", *records, true}}).ok());
  using enum cli::FeedFormat;
  for (const cli::FeedFormat format : {kList, kHosts, kAdblock, kDnsmasq, kRpz})
    Require(cli::ExportList(list, format).written <= list.stats().items);
  const safe_browsing::Edition edition(
      "se-4b", list, safe_browsing::HostRules::kAsDomains, nullptr);
  Require(std::ranges::fold_left(edition.counts(), 0UL, std::plus()) <=
          list.stats().items);
}

Seeds FeedSeeds() {
  using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
  return {
      "# list\r\nbad.example\r\nhttp://a.example/kit/ # note\r\n",
      "127.0.0.1 localhost\n0.0.0.0 a.example b.example\n",
      "[Adblock Plus 2.0]\n! "
      "Title\n||a.example^\n||b.example/x^$all\n@@||c.example^\n##.ad\n",
      "# id,url,tags\n\"1\",\"http://a.example/x,y\",\"t\"\n",
      "id;URL\n1;a.example\n",
      "; DROP\n192.0.2.0/24 ; SBL1\n2001:db8::/32\n192.0.2.5 - 192.0.2.9\n",
      "{\"cidr\":\"192.0.2.0/"
      "24\",\"sblid\":\"S\"}\n{\"type\":\"metadata\",\"records\":1}\n",
      "address=/a.example/*.b.example/#\nserver=/c.a.example/192.0.2.1\nlocal=/"
      "d.c.a.example/\nhost-record=e.example,0.0.0.0,::\n",
      "server:\nlocal-zone: \"a.example.\" redirect\nlocal-data: \"a.example A "
      "0.0.0.0\"\nlocal-zone: b.a.example transparent\n",
      "$ORIGIN z.\n@ 60 IN SOA a. b. (\n 1 1 1 1 1 )\n NS a.\n*.a.example "
      "CNAME .\nb.a.example.z. CNAME rpz-passthru.\n"
      "48.zz.db8.2001.rpz-ip CNAME *.\n32.1.2.0.192.rpz-ip CNAME "
      "rpz-passthru.\n",
      R"({"response":[{"Event":{"Object":[{"Attribute":[{"type":"domain|ip","value":"a.example|x","to_ids":true}]}]}}]})",
      R"({"query_status":"ok","data":[{"ioc":"192.0.2.1:80","ioc_type":"ip:port"}]})",
      "uuid,type,value,to_ids\n1,url,a.example/x,1\n2,hostname,b.example,0\n",
      "||a.example/Kit^$important,reason=\"x\"\n|http://b.example/"
      "x?q|\n||c.example^$badfilter\nc.example\n",
      "#fields\tts\turl\n1\ta.example\n#close\n",
      R"([{"url": "http://a.example/x"}, {"more": {"url": "b.example"}}])",
      "{\"url\": \"a.example\"}\n{\"url\": \"b.example\"}\n",
      "\xff\xfe"
      "a\0.\0e\0x\0a\0m\0p\0l\0e\0\n\0"s};
}

// Each line is a parameter of a call of Safe Browsing's.
void RunHashQuery(std::string_view bytes) {
  http::Pairs parameters;
  for (const auto line : bytes | std::views::split('\n')) {
    const std::string text(std::from_range, line);
    parameters.emplace_back(text.substr(0, text.find('=')),
                            text.substr(text.find('=') + 1));
  }
  const absl::StatusOr<http::HashQuery> query =
      http::HashQuery::Parse(parameters);
  if (!query.ok()) return;
  const safe_browsing::Edition edition("se-4b", Blocklist::Create({}).value(),
                                       {}, nullptr);
  Require(edition.UpdateFor(query->versions)->contains("se-4b"));
  for (const safe_browsing::Prefix prefix : query->prefixes)
    Require(edition.Find(prefix).empty());
}

Seeds HashQuerySeeds() {
  return {"names=se-4b\nversion=AAAA AAAAAA=\nkey=k",
          "hashPrefixes=_____w\nhash_prefixes=AAAAAA=="};
}

// Even after a bad line, no item goes with the time of an earlier record.
void RunRecords(std::string_view bytes) {
  bool has_time = false;
  const auto take_time = [&](std::string_view) {
    has_time = true;
    return absl::OkStatus();
  };
  const auto take_item = [&](std::string_view) {
    Require(has_time);
    return absl::OkStatus();
  };
  const std::vector<cli::Pick> picks = {{"time", take_time},
                                        {"path", take_item}};
  for (const auto& records :
       {cli::TableRecords(picks, {}), cli::JsonRecords(picks),
        cli::LogRecords(picks).value()}) {
    for (const auto line : bytes | std::views::split('\n')) {
      records->Feed(std::string_view(line)).IgnoreError();
      has_time = false;
    }
    records->Finish().IgnoreError();
  }
}

Seeds RecordsSeeds() {
  return {"# note\ntime;path\n1;\"/a\n\"\"b\"\n2;/c\n",
          R"({"time": 1, "path": ["/a", 2.5], "more": {"path": null}})",
          R"(a.example:80 192.0.2.1 - "" [01/Jan/2026:00:00:00 +0100] )"
          R"("GET /a\x22?b HTTP/1.1" 200 5 "-" "c \"d\"" 0.1)"};
}

}  // namespace

Target Records() { return {RunRecords, RecordsSeeds}; }
Target HashQuery() { return {RunHashQuery, HashQuerySeeds}; }
Target Url() { return {RunUrl, UrlSeeds}; }
Target Feed() { return {RunFeed, FeedSeeds}; }

}  // namespace sketchd::fuzz
