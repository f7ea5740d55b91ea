// A blocklist beside a Redis set of the same rules.

#include <unistd.h>

#include <fstream>
#include <thread>

#include "client/client.h"
#include "tests/bench/drive.h"
#include "tests/bench/measure.h"
#include "tests/bench/redis.h"
#include "tests/support/process.h"

namespace sketchd::bench {
namespace {

using Texts = std::vector<std::string>;

constexpr size_t kUrls = 2'000'000;

// Half are domains, 45% URLs and 5% directories, in canonical form.
std::string RuleText(uint64_t number) {
  const std::string host = fmt::format("bad-{:x}.example", Mix(number) >> 24);
  if (number % 2 == 0) return host;
  return fmt::format("{}/files/{:x}{}", host, number * 7919,
                     number % 20 == 1 ? "/" : "/setup.exe");
}

// One in a hundred is blocked. The rest have up to three segments, and some a
// subdomain or a query.
std::string UrlText(uint64_t number, size_t rules) {
  const Hash random = Mix(~number);
  if (number % 100 == 0) return "https://" + RuleText(random % rules);
  std::string url = fmt::format("https://{}site-{:x}.example",
                                random % 2 == 0 ? "www." : "", random >> 28);
  for (uint64_t depth = random / 2 % 4; depth > 0; --depth)
    url += fmt::format("/page-{}", Mix(random + depth) % 10'000);
  return url +
         (random / 8 % 3 == 0 ? fmt::format("?id={}&from=home", number) : "");
}

// What a service would look up in a set: the URL, its directories, and its
// host's domains other than the top one.
void AppendCombinations(std::string_view raw, Texts& out) {
  blocklist::Url url;
  url.Parse(raw);
  const std::string_view page = url.without_query();
  if (!url.query().empty()) out.push_back(url.text());
  if (url.path() != "/") out.emplace_back(page);
  for (size_t slash = page.find('/', url.host().size() + 1);
       slash < page.size() - 1; slash = page.find('/', slash + 1)) {
    out.emplace_back(page.substr(0, slash + 1));
  }
  for (std::string_view host = url.host(); host.find('.') != host.npos;
       host.remove_prefix(host.find('.') + 1))
    out.emplace_back(host);
}

client::Feed FeedOf(uint64_t first, size_t count) {
  client::Feed feed;
  for (size_t i = 0; i < count; ++i) feed.Add(RuleText(first + i), i + 1);
  return feed;
}

// Loads `rules` and then changes 20,000 of them while checks go on.
void TimeLoads(ServerProcess& server, const client::Blocklist& list,
               size_t rules) {
  client::Feed feed = FeedOf(10'000, rules);
  const double load = Seconds([&] { Check(list.Load("feed", feed)); });
  blocklist::CompactFilter filter;
  const uint64_t whole = list.Pull(filter).value();
  const auto restart = [&](int signal) {
    server.Stop(signal);
    return Seconds([&] { server.Start(); });
  };
  const double from_log = restart(SIGKILL);

  feed = FeedOf(0, rules);
  Check(list.Check({}));
  auto reload = std::async(
      [&] { return Seconds([&] { Check(list.Load("feed", feed)); }); });
  double slowest_check = 0;
  while (reload.wait_for(std::chrono::milliseconds(1)) !=
         std::future_status::ready) {
    slowest_check = std::max(
        slowest_check, Seconds([&] { Check(list.Check({"a.example"})); }));
  }
  const uint64_t delta = list.Pull(filter).value();
  std::this_thread::sleep_for(
      std::chrono::seconds(2));  // For its housekeeping.
  const double resident = static_cast<double>(server.ResidentBytes()) / 1e6;
  fmt::print(
      "{} rules: load {:.2f} s, reload {:.2f} s (slowest check meanwhile "
      "{:.0f} ms), restart from the log {:.2f} s and from a snapshot {:.2f} s\n"
      "  server {:.0f} MB resident, filter {} bytes, delta of 20,000 changes "
      "{} bytes\n",
      rules, load, reload.get(), 1e3 * slowest_check, from_log,
      restart(SIGTERM), resident, whole, delta);
}

void PrintFalseHits(const client::Blocklist& list, const std::string& title,
                    const Texts& urls) {
  blocklist::CompactFilter filter;
  Check(list.Pull(filter));
  const std::vector<blocklist::Verdict> verdicts =
      list.Check(urls).value().verdicts;
  size_t innocent = 0;
  size_t keys = 0;
  size_t flagged = 0;
  filter.Screen(client::ItemList(urls).view(),
                [&](size_t i, const blocklist::Screened& url) {
                  if (verdicts[i] != blocklist::Verdict::kClean) return;
                  ++innocent;
                  keys += url.keys.size();
                  flagged += !url.hits.empty();
                });
  const double keys_each =
      static_cast<double>(keys) / static_cast<double>(innocent);
  fmt::print(
      "{}: {:.2f} keys each, {} of {} innocent ones flagged, expected rate "
      "{:.2g}\n",
      title, keys_each, flagged, innocent,
      keys_each * static_cast<double>(filter.prefixes().size()) / 0x1p40);
}

// Fills a set with the rules, and times lookups of combinations made
// beforehand.
class RedisSet {
 public:
  RedisSet(const BlocklistRun& run, Items urls)
      : redis_(run.redis, run.in_flight) {
    const uint64_t before = redis_.Info("used_memory");
    Texts rules;
    for (size_t i = 0; i < run.rules; ++i) rules.push_back(RuleText(i));
    redis_.Drive({"SADD", key_}, client::ItemList(rules).view());
    fmt::print("Redis set: {:.0f} MB\n",
               static_cast<double>(redis_.Info("used_memory") - before) / 1e6);
    ForEachCall(urls, [&](Items some) {
      Texts& call = calls_.emplace_back(Texts{"SMISMEMBER", key_});
      for (const std::string_view url : some) AppendCombinations(url, call);
    });
  }
  ~RedisSet() { redis_.Run({"DEL", key_}); }

  void LookUpAll() {
    for (const Texts& call : calls_) redis_.Pipe({call.begin(), call.end()});
    redis_.Drain();
  }

 private:
  Redis redis_;
  const std::string key_ = fmt::format("sketchd-bench:{}", getpid());
  std::vector<Texts> calls_;
};

}  // namespace

void RunBlocklist(const BlocklistRun& run) {
  {
    ServerProcess small({}, SKETCHD_BUILD_DIR);
    const client::Client client(small.address());
    TimeLoads(small, client.BlocklistNamed("list").value(), run.rules / 10);
  }
  ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address(), std::chrono::minutes(10));
  const client::Blocklist list = client.BlocklistNamed("list").value();
  TimeLoads(server, list, run.rules);

  Texts texts;
  for (size_t i = 0; i < kUrls; ++i) texts.push_back(UrlText(i, run.rules));
  const std::vector<std::string_view> urls(texts.begin(), texts.end());
  PrintFalseHits(list, "Generated URLs", texts);
  if (std::ifstream file(run.real_urls); file) {
    PrintFalseHits(list, "Real URLs",
                   {std::istream_iterator<std::string>(file), {}});
  }

  std::optional<RedisSet> peer;
  if (!run.redis.empty()) peer.emplace(run, urls);
  client::BlocklistMirror mirror(list);
  Check(mirror.Refresh());
  const auto unary = [&](Items some) {
    v1::CheckRequest request;
    request.set_name(list.name());
    for (const std::string_view url : some)
      request.mutable_urls()->add_values(url.data(), url.size());
    Check(client.Call<v1::CheckResponse>(std::move(request)));
  };
  Contest contest;
  for (int round = 0; round < run.rounds; ++round) {
    contest.Time("Check", kOurs, kUrls, [&] {
      Drive<absl::StatusOr<blocklist::Verdicts>>(
          urls, run.in_flight,
          [&](Items some, auto done) { list.Check(some, std::move(done)); });
    });
    if (peer) contest.Time("Check", "Redis", kUrls, [&] { peer->LookUpAll(); });
    contest.Time("Check, unary, one by one", kOurs, kUrls,
                 [&] { ForEachCall(urls, unary); });
    contest.Time("Mirror", kOurs, kUrls, [&] {
      ForEachCall(urls, [&](Items some) { mirror.Check(some); });
    });
  }
  contest.Print(fmt::format("{} URLs a call, {} in flight", kItemsPerCall,
                            run.in_flight));
}

}  // namespace sketchd::bench
