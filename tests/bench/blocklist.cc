// A blocklist beside a Redis set of the same rules.

#include <unistd.h>

#include <format>
#include <fstream>
#include <print>
#include <thread>

#include "client/client.h"
#include "tests/bench/remote.h"
#include "tests/bench/rules.h"
#include "tests/bench/table.h"
#include "tests/support/process.h"

namespace sketchd::bench {
namespace {

using Texts = std::vector<std::string>;

constexpr size_t kUrls = 2'000'000;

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
  for (std::string_view host = url.host(); host.contains('.');
       host.remove_prefix(host.find('.') + 1))
    out.emplace_back(host);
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
  std::println(
      "{} rules: load {:.2f} s, reload {:.2f} s (slowest check meanwhile "
      "{:.0f} ms), restart from the log {:.2f} s and from a snapshot {:.2f} s\n"
      "  server {:.0f} MB resident, filter {} bytes, delta of 20,000 changes "
      "{} bytes",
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
                  flagged += url.is_flagged();
                });
  const double keys_each =
      static_cast<double>(keys) / static_cast<double>(innocent);
  std::println(
      "{}: {:.2f} keys each, {} of {} innocent ones flagged, expected rate "
      "{:.2g}",
      title, keys_each, flagged, innocent,
      keys_each * static_cast<double>(filter.prefixes().size()) / 0x1p40);
}

// Fills a set with the rules, and looks up combinations that were made
// beforehand.
class RedisSet {
 public:
  RedisSet(const Settings& run, Items urls) : redis_(run.redis) {
    Measure({.items = run.keys}, [&](Range range, Done done) {
      Texts rules;
      for (size_t i = 0; i < range.count; ++i)
        rules.push_back(RuleText(range.first + i));
      redis_.Send({"SADD", key_}, client::ItemList(rules).view(), "",
                  std::move(done));
    });
    std::println("Redis set: {:.0f} MB", redis_.socket().BytesOf(key_) / 1e6);
    for (const std::string_view url : urls) {
      AppendCombinations(url, combinations_);
      starts_.push_back(combinations_.size());
    }
    views_.assign(combinations_.begin(), combinations_.end());
  }
  ~RedisSet() { redis_.Run({"DEL", key_}); }

  void LookUp(Range urls, Done done) {
    redis_.Send({"SMISMEMBER", key_},
                {&views_[starts_[urls.first]],
                 views_.data() + starts_[urls.first + urls.count]},
                "", std::move(done));
  }

 private:
  Redis redis_;
  const std::string key_ = RedisKey();
  Texts combinations_;
  Words views_;
  std::vector<size_t> starts_ = {0};
};

}  // namespace

void RunBlocklist(Workload& workload) {
  const Settings& run = workload.settings();
  {
    ServerProcess small({}, SKETCHD_BUILD_DIR);
    const client::Client client(small.address());
    TimeLoads(small, client.BlocklistNamed("list").value(), run.keys / 10);
  }
  ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address(), std::chrono::minutes(10));
  const client::Blocklist list = client.BlocklistNamed("list").value();
  TimeLoads(server, list, run.keys);

  Texts texts;
  for (size_t i = 0; i < kUrls; ++i) texts.push_back(UrlText(i, run.keys));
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
  const auto some = [&](Range range) {
    return Items(urls).subspan(range.first, range.count);
  };
  const auto check = [&](Range range, Done done) {
    list.Check(some(range),
               [done = std::move(done)](const auto& verdicts) mutable {
                 done(verdicts.status());
               });
  };
  const auto unary = [&](Range range) {
    v1::CheckRequest request;
    request.set_name(list.name());
    for (const std::string_view url : some(range))
      request.mutable_urls()->add_values(url.data(), url.size());
    Check(client.Call<v1::CheckResponse>(std::move(request)));
  };
  Table table("ns a URL");
  const std::string column = FormatCount(run.keys) + " rules";
  const Load load{.items = kUrls};
  for (int round = 0; round < run.rounds; ++round) {
    table.Add("Check", column, Measure(load, check).nanos_per_item());
    if (peer)
      table.Add("Check", column,
                Measure(load, std::bind_front(&RedisSet::LookUp, &*peer))
                    .nanos_per_item(),
                "Redis");
    table.Add("Check, unary, one by one", column,
              MeasureBlocking(load, unary).nanos_per_item());
    table.Add("Mirror", column, MeasureBlocking(load, [&](Range range) {
                                  mirror.Check(some(range));
                                }).nanos_per_item());
  }
  table.Print();
}

}  // namespace sketchd::bench
