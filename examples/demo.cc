// Feeds a server what a shop's traffic might, until it is stopped. `./dev demo`
// runs it.

#include <format>
#include <random>
#include <thread>

#include "examples/example.h"

namespace {

namespace client = sketchd::client;
using sketchd::Instant;
using std::chrono::seconds;
using Texts = std::vector<std::string>;

constexpr std::array kSearches = {
    "umbrella",   "wool socks", "desk lamp",  "kettle",    "rain boots",
    "notebook",   "teapot",     "bike light", "backpack",  "candles",
    "headphones", "plant pot",  "blanket",    "chess set", "thermos"};

struct Shop {
  client::HyperLogLog visitors;
  client::BloomFilter seen;
  client::CuckooFilter carts;
  client::CountMin views;
  client::TopK searches;
  client::Histogram latency;
  client::MinHash browsers;
  client::MinHash buyers;
  client::Blocklist blocklist;
};

template <class Sketch>
Sketch Make(const client::Client& server, const std::string& name,
            const typename Sketch::Spec& spec = {}, bool slides = false) {
  client::CreateOptions options;
  if (slides) options.window = {seconds(300), 60};
  return server.Create<Sketch>(name, spec, options).value();
}

absl::Status LoadFixedData(const client::Client& server,
                           const client::Blocklist& blocklist) {
  for (const auto& [source, rules] :
       {std::pair{"malware", 4'000}, {"phishing", 1'500}}) {
    client::Feed feed;
    for (int i = 0; i < rules; ++i)
      feed.Add(std::format("{}-{}.example", source, i), i + 1);
    SKETCHD_RETURN_IF_ERROR(blocklist.Load(source, feed).status());
  }
  const auto reviews = Make<client::LshIndex>(
      server, "reviews", {.threshold = 0.5, .shingle_words = 1});
  for (const char* product : kSearches) {
    SKETCHD_RETURN_IF_ERROR(
        reviews
            .Index(product,
                   std::format("the best {} that I ever bought", product))
            .status());
  }
  return absl::OkStatus();
}

// The visits of a stretch of time, in which traffic swells and latency follows
// it.
absl::Status Visit(const Shop& shop, Instant time, double length) {
  static std::mt19937 random;
  const auto popular = [&](double most) {
    return static_cast<size_t>(
        std::pow(most, std::generate_canonical<double, 32>(random)));
  };
  const double rush =
      1 + 0.6 * std::sin(static_cast<double>(time.time_since_epoch().count()) /
                         25'000);
  std::lognormal_distribution<> millis(3 + 0.5 * rush, 0.45);
  Texts people, pages, searches, urls;
  std::vector<double> latencies;
  while (static_cast<double>(people.size()) < 2'000 * rush * length) {
    people.push_back(std::format("visitor-{}", popular(1e7)));
    pages.push_back(std::format("/product/{}", popular(1e5)));
    const size_t rank = popular(1e5) - 1;
    searches.push_back(rank < kSearches.size() ? kSearches[rank]
                                               : std::format("item {}", rank));
    urls.push_back(std::format("https://{}-{}.example/",
                               random() % 50 == 0 ? "malware" : "site",
                               popular(3e3)));
    latencies.push_back(millis(random));
  }
  const std::span few = std::span(people).first(people.size() / 4);
  SKETCHD_RETURN_IF_ERROR(shop.visitors.At(time).AddMany(people));
  SKETCHD_RETURN_IF_ERROR(shop.searches.At(time).AddMany(searches));
  SKETCHD_RETURN_IF_ERROR(shop.latency.At(time).AddMany(latencies));
  SKETCHD_RETURN_IF_ERROR(shop.views.AddMany(pages));
  SKETCHD_RETURN_IF_ERROR(shop.browsers.AddMany(people));
  SKETCHD_RETURN_IF_ERROR(shop.buyers.AddMany(few));
  SKETCHD_RETURN_IF_ERROR(shop.carts.AddMany(few).status());
  SKETCHD_RETURN_IF_ERROR(
      shop.carts.RemoveMany(few.subspan(few.size() / 10)).status());
  SKETCHD_RETURN_IF_ERROR(shop.seen.ContainsMany(people).status());
  SKETCHD_RETURN_IF_ERROR(shop.seen.AddMany(people).status());
  return shop.blocklist.Check(urls).status();
}

}  // namespace

absl::Status Run(const client::Client& server, const Arguments& /*arguments*/) {
  SKETCHD_ASSIGN_OR_RETURN(const auto blocklist,
                           server.BlocklistNamed("blocklist"));
  SKETCHD_RETURN_IF_ERROR(LoadFixedData(server, blocklist));
  const Shop shop{
      Make<client::HyperLogLog>(server, "visitors", {}, true),
      Make<client::BloomFilter>(server, "seen", {.capacity = 400'000}),
      Make<client::CuckooFilter>(server, "carts", {.capacity = 50'000}),
      Make<client::CountMin>(server, "views"),
      Make<client::TopK>(server, "searches", {}, true),
      Make<client::Histogram>(server, "latency", {}, true),
      Make<client::MinHash>(server, "people:browsed"),
      Make<client::MinHash>(server, "people:bought"),
      blocklist};
  const auto now = [] {
    return std::chrono::floor<sketchd::Duration>(
        std::chrono::system_clock::now());
  };
  // The last five minutes, so that the windows start full.
  for (Instant time = now() - seconds(280); time < now(); time += seconds(1))
    SKETCHD_RETURN_IF_ERROR(Visit(shop, time, 1));
  for (Instant due = now();; due += sketchd::Duration(100)) {
    std::this_thread::sleep_until(due);
    SKETCHD_RETURN_IF_ERROR(Visit(shop, now(), 0.1));
  }
}
