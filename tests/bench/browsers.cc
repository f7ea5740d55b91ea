// What address ranges and Safe Browsing cost.

#include <arpa/inet.h>
#include <unistd.h>

#include <cmath>
#include <numbers>
#include <print>
#include <thread>

#include "absl/strings/escaping.h"
#include "client/client.h"
#include "core/blocklist/address.h"
#include "server/safe_browsing/hash_index.h"
#include "tests/bench/remote.h"
#include "tests/bench/rules.h"
#include "tests/bench/table.h"
#include "tests/support/process.h"

namespace sketchd::bench {
namespace {

constexpr size_t kRanges = 1'000'000;

// Blocks of 4 to 256 addresses, and as many spans of up to 300. Nothing is sent
// to them.
std::string RangeText(uint64_t number) {
  const Hash random = Mix(number + 1);
  const blocklist::Address first{false, (11 << 24) + random % (88U << 24)};
  if (number % 2 == 0)
    return std::format("{}/{}", first.Text(), 24 + (random >> 40) % 7);
  return std::format(
      "{}-{}", first.Text(),
      blocklist::Address{false, first.number + 1 + (random >> 40) % 300}
          .Text());
}

// One connection to the server's HTTP port.
class HttpClient {
 public:
  explicit HttpClient(const ServerProcess& server) {
    const std::string log = server.log();
    const std::string start = "http://127.0.0.1:";
    const sockaddr_in address{
        AF_INET,
        htons(std::stoi(log.substr(log.find(start) + start.size()))),
        {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address),
                sizeof(address)) != 0)
      Check(Unavailable("cannot connect"));
  }
  ~HttpClient() { close(socket_); }

  std::string Get(std::string_view target) const {
    const std::string request =
        std::format("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", target);
    send(socket_, request.data(), request.size(), 0);
    std::string response;
    size_t body = 0;
    for (size_t size = SIZE_MAX; response.size() < size;) {
      std::array<char, 16 << 10> piece;
      const ssize_t got = recv(socket_, piece.data(), piece.size(), 0);
      if (got <= 0) Check(Unavailable("the server hung up"));
      response.append(piece.data(), got);
      if (body > 0 || !response.contains("\r\n\r\n")) continue;
      body = response.find("\r\n\r\n") + 4;
      size = body + std::stoul(response.substr(
                        response.find("Content-Length:") + 15, 20));
    }
    if (!response.starts_with("HTTP/1.1 200")) Check(Unknown("{}", response));
    return response.substr(body);
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

// Returns the slowest of the checks that it makes meanwhile, in milliseconds.
double AwaitPublication(const client::Blocklist& list) {
  double slowest = 0;
  while (true) {
    const v1::ListSourcesResponse sources = list.Sources().value();
    if (!sources.publications().empty() &&
        sources.publications(0).version() == sources.version())
      return 1e3 * slowest;
    slowest =
        std::max(slowest, Seconds([&] { Check(list.Check({"a.example"})); }));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

std::string Base64(std::string_view bytes) {
  return absl::WebSafeBase64Escape({bytes.data(), bytes.size()});
}

void TimeUpdates(const client::Blocklist& list, const ServerProcess& server,
                 size_t rules) {
  const auto publish = [&](const char* change) {
    double slowest = 0;
    const double seconds = Seconds([&] { slowest = AwaitPublication(list); });
    std::println(
        "{}: published after {:.1f} s, slowest check meanwhile {:.1f} ms",
        change, seconds, slowest);
  };
  Check(list.Load("feed", FeedOf(0, rules)));
  publish("A load");
  const std::string whole = HttpClient(server).Get("/v5/hashList/se-4b");
  // A directory has two prefixes, and some prefixes coincide.
  const double prefixes =
      -0x1p32 * std::expm1(-1.05 * static_cast<double>(rules) / 0x1p32);
  std::println(
      "The whole list: {} bytes, {:.4f} times its entropy. Publishing takes {} "
      "MB",
      whole.size(),
      8 * static_cast<double>(whole.size()) / prefixes /
          std::log2(std::numbers::e * 0x1p32 / prefixes),
      list.Sources()->publications(0).bytes() / 1'000'000);

  Check(list.Load("feed", FeedOf(50, rules)));
  publish("A reload");
  const std::string version = whole.substr(whole.find("se-4b") + 7, 8);
  std::println("An update of 100 rules: {} bytes",
               HttpClient(server)
                   .Get("/v5/hashList/se-4b?version=" + Base64(version))
                   .size());
  Check(list.Block({"own.example"}));
  publish("A rule of one's own");
  Check(list.Allow({"allowed.example"}));
  publish("An allow rule");
}

}  // namespace

void RunBrowsers(Workload& workload) {
  const Settings& run = workload.settings();
  const ServerProcess server({"--safe-browsing", "se-4b=list"},
                             SKETCHD_BUILD_DIR);
  const client::Client client(server.address(), std::chrono::minutes(10));
  const client::Blocklist list = client.BlocklistNamed("list").value();

  TimeUpdates(list, server, run.keys);

  // Each is of a listed rule. Firefox hides its prefix among four others.
  const auto search = [&](const HttpClient& http, size_t number) {
    std::string target = "/v5/hashes:search?";
    for (size_t i = 0; i < 5; ++i) {
      const auto hash = safe_browsing::Sha256(
          RuleText(2 * (Mix(number * 5 + i) % (run.keys / 2))) + '/');
      target += "&hashPrefixes=" + Base64({hash.data(), 4});
    }
    http.Get(target);
  };
  Table table("us for one call at a time");
  const Load load{.items = 20'000, .per_call = 1};
  for (int round = 0; round < run.rounds; ++round) {
    const HttpClient http(server);
    const auto add = [&](const char* contender, const auto& call) {
      table.Add("Search, beside the faster Check", "5 prefixes",
                MeasureBlocking(load, [&](Range range) { call(range.first); })
                        .nanos_per_item() /
                    1e3,
                contender);
    };
    add(kOurs, [&](size_t i) { search(http, i); });
    add("HTTP", [&](size_t i) {
      http.Get("/v1/query?names=list&check.texts=" +
               RuleText(Mix(i) % run.keys));
    });
    add("gRPC",
        [&](size_t i) { Check(list.Check({RuleText(Mix(i) % run.keys)})); });
  }
  table.Print();
}

void RunRanges(Workload& workload) {
  constexpr size_t kChecks = 500'000;
  const ServerProcess server({}, SKETCHD_BUILD_DIR);
  const client::Client client(server.address(), std::chrono::minutes(10));
  client::Feed ranges;
  for (size_t i = 0; i < kRanges; ++i) ranges.Add(RangeText(i), i + 1);

  Table table("ns a URL in process, with a million ranges beside without");
  for (const size_t rules : {10'000, 1'000'000}) {
    const std::string name = std::to_string(rules);
    const client::Blocklist list = client.BlocklistNamed(name).value();
    Check(list.Load("feed", FeedOf(0, rules)));
    const Blocklist without = client.Download<Blocklist>(name).value();
    const double load = Seconds([&] { Check(list.Load("ranges", ranges)); });
    blocklist::CompactFilter filter;
    std::println(
        "A million ranges load in {:.2f} s; the filter is then {} bytes", load,
        list.Pull(filter).value());
    const Blocklist with = client.Download<Blocklist>(name).value();

    std::vector<std::string> named;
    std::vector<std::string> addresses;
    for (size_t i = 0; i < kChecks; ++i) {
      named.push_back(UrlText(i, rules));
      addresses.push_back("http://" +
                          blocklist::Address{false, Mix(~i) >> 32}.Text());
    }
    // The two take turns, with each going first as often, since the machine's
    // speed drifts.
    const auto compare = [&](const char* row, const client::ItemList& urls) {
      std::array<double, 2> seconds{};
      for (size_t first = 0; first < kChecks; first += 1'000) {
        for (const size_t turn : {0, 1}) {
          const size_t side = (first / 1'000 + turn) % 2;
          seconds[side] += Seconds([&] {
            (side == 0 ? with : without)
                .Check(urls.view().subspan(first, 1'000));
          });
        }
      }
      const std::string column = FormatCount(rules) + " other rules";
      table.Add(row, column, 1e9 * seconds[0] / kChecks);
      table.Add(row, column, 1e9 * seconds[1] / kChecks, "without");
    };
    for (int round = 0; round < workload.settings().rounds; ++round) {
      compare("Named hosts", named);
      compare("Addresses", addresses);
    }
  }
  table.Print();
}

}  // namespace sketchd::bench
