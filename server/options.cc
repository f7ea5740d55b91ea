#include "server/options.h"

#include <CLI/CLI.hpp>
#include <boost/asio/ip/address.hpp>
#include <cstdlib>
#include <format>
#include <print>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "proto/wire/limits.h"
#include "proto/wire/names.h"
#include "server/safe_browsing/messages.h"
#include "server/store/memory_limit.h"

namespace sketchd {
namespace {

// Reads a file that was saved on Windows, or pasted from a web page, as well.
class ConfigFile final : public CLI::ConfigTOML {
 public:
  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    const std::string text(std::istreambuf_iterator<char>(file), {});
    std::istringstream plain(absl::StrReplaceAll(
        text, {{"\ufeff", ""}, {"\u00a0", " "}, {"\r", "\n"}}));
    return CLI::ConfigTOML::from_config(plain);
  }
};

template <class T>
T ValueOf(const std::string& flag, absl::StatusOr<T> parsed) {
  if (parsed.ok()) return *parsed;
  throw CLI::ValidationError(flag, MessageOf(parsed.status()));
}

Address ParseAddress(const std::string& flag, const std::string& address) {
  const size_t colon = address.rfind(':');
  uint16_t port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !CLI::detail::lexical_cast(address.substr(colon + 1), port)) {
    throw CLI::ValidationError(
        flag, std::format("{} is not HOST:PORT", Quoted(address)));
  }
  return {address.substr(0, colon), port};
}

void SetMemory(const std::string& max_memory, Options& options) {
  const uint64_t machine = MemoryLimit();
  options.memory_ceiling = machine / 10 * 9;
  // Half leaves room for the page cache, calls under way and other programs.
  options.max_memory = max_memory.empty()
                           ? machine / 2
                           : ValueOf("--max-memory", ParseBytes(max_memory));
  if (options.max_memory == 0)
    throw CLI::ValidationError(
        "--max-memory", "it must be above 0; leave it out for the default");
  // What is bounded apart from the budget can add half as much again.
  if (const uint64_t most = machine / 3 * 2; options.max_memory > most) {
    throw CLI::ValidationError(
        "--max-memory",
        std::format("the machine, its cgroup or its ulimit has {}, so more "
                    "than {} could get sketchd killed",
                    FormatBytes(static_cast<double>(machine)),
                    FormatBytes(static_cast<double>(most))));
  }
}

bool IsLoopback(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(host, error);
  return error ? host == "localhost" : address.is_loopback();
}

void CheckExposure(const std::string& flag, const Address& address,
                   const Options& options) {
  const bool authenticates =
      !options.tokens.empty() || !options.tls_client_ca.empty();
  if (IsLoopback(address.host) || (!options.tls_cert.empty() && authenticates))
    return;
  throw CLI::ValidationError(
      flag,
      "beyond loopback, sketchd needs --tls-cert and --tls-key, and also "
      "--tokens or --tls-client-ca; or --behind-mesh, if something else "
      "provides both");
}

void AddCount(CLI::App& app, const std::string& flag, uint64_t& count,
              const std::string& help) {
  const auto assign = [flag, &count](const std::string& text) {
    count = ValueOf(flag, ParseCount(text));
    if (count < 1 || count > 10'000'000)
      throw CLI::ValidationError(flag, "it must be from 1 to 10M");
  };
  app.add_option_function<std::string>(flag, assign, help)
      ->type_name("N")
      ->default_str(count == 0 ? "" : std::to_string(count));
}

void DeclareSite(CLI::App& app, http::SiteOptions& site) {
  app.add_option("--http-host", site.hosts,
                 "Without tokens, also answer HTTP requests for this name; may "
                 "be repeated")
      ->check([](const std::string& name) -> std::string {
        return std::ranges::count(name, ':') == 1 ? "leave out the port" : "";
      })
      ->type_name("NAME")
      ->default_str("");
  app.add_option("--metrics-prefix", site.metrics.prefixes,
                 "Export the answers of these sketches, or of all for *; may "
                 "be repeated")
      ->type_name("PREFIX")
      ->default_str("")
      ->transform([](const std::string& prefix) {
        return prefix.substr(0, prefix.size() - prefix.ends_with('*'));
      });
  AddCount(app, "--metrics-max-series", site.metrics.max_series,
           "The most series that those may have together");
  AddCount(app, "--metrics-top-items", site.metrics.top_items,
           "Export this many items of each top-K, as labels");
}

void DeclarePublishing(CLI::App& app, PublishOptions& publish) {
  constexpr char kFlag[] = "--safe-browsing";
  const auto add = [&publish, kFlag](const std::string& text) {
    const std::pair<std::string, std::string> sides =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    if (!wire::CheckName(sides.second).ok())
      throw CLI::ValidationError(
          kFlag, std::format("{} is not NAME=LIST, as in se-4b=phishing",
                             Quoted(text)));
    ValueOf(kFlag, safe_browsing::ThreatOf(sides.first));
    if (!publish.lists.insert(sides).second)
      throw CLI::ValidationError(
          kFlag, std::format("{} is given twice; load both feeds into one list",
                             sides.first));
  };
  CLI::Option* lists =
      app.add_option_function<std::vector<std::string>>(
             kFlag,
             [add](const auto& texts) { std::ranges::for_each(texts, add); },
             "Publish a blocklist to browsers on --http, as in se-4b=phishing; "
             "may be repeated")
          ->type_name("NAME=LIST");
  app.add_flag_callback(
         "--safe-browsing-hosts-as-domains",
         [&publish] {
           publish.host_rules = safe_browsing::HostRules::kAsDomains;
         },
         "Also publish rules for one host, which browsers apply to its "
         "subdomains too")
      ->needs(lists);
}

void CheckPublishing(const Options& options) {
  for (const auto& [name, list] : options.publish.lists) {
    if (!options.http)
      throw CLI::ValidationError("--safe-browsing",
                                 "it is served on --http, which is off");
    if (!options.cluster) continue;
    const uint32_t partition = PartitionOf(list, options.cluster->partitions);
    if (!options.cluster->held.contains(partition))
      throw CLI::ValidationError(
          "--safe-browsing",
          std::format("{} is in partition {}; add that to --hold", Quoted(list),
                      partition));
  }
}

CLI::Option* AddFile(CLI::App& app, const char* flag, std::string& path,
                     const char* help) {
  return app.add_option(flag, path, help)
      ->type_name("FILE")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
}

// Such as "0-3,6".
std::set<uint32_t> ParseHeld(const std::string& text, uint32_t partitions) {
  std::set<uint32_t> held;
  if (text == "none") return held;
  for (const absl::string_view range : absl::StrSplit(text, ',')) {
    const std::pair<absl::string_view, absl::string_view> ends =
        absl::StrSplit(range, absl::MaxSplits('-', 1));
    uint32_t first = 0;
    uint32_t last = partitions - 1;
    if (range != "all" &&
        (!absl::SimpleAtoi(ends.first, &first) ||
         !absl::SimpleAtoi(range == ends.first ? range : ends.second, &last) ||
         first > last || last >= partitions)) {
      throw CLI::ValidationError(
          "--hold",
          std::format("write all, none, or numbers from 0 to {} as in 0-3,6",
                      partitions - 1));
    }
    while (first <= last) held.insert(first++);
  }
  return held;
}

// Every write goes there.
void CheckNatsExposure(const jetstream::NatsOptions& nats) {
  for (const absl::string_view url :
       absl::StrSplit(nats.urls, ',', absl::SkipEmpty())) {
    absl::string_view host = url.substr(url.find_last_of("@/") + 1);
    if (!absl::EndsWith(host, "]")) host = host.substr(0, host.rfind(':'));
    if (nats.ca.empty() && !nats.urls.starts_with("tls:") &&
        !IsLoopback({host.data(), host.size()}))
      throw CLI::ValidationError(
          "--nats",
          "beyond loopback, it needs tls:// or --nats-ca; or --behind-mesh, if "
          "something else encrypts");
  }
}

void CheckCluster(const cluster::ClusterOptions& cluster,
                  const Options& options) {
  if (cluster.nats.urls.empty())
    throw CLI::ValidationError("--nats", "it is empty");
  if (cluster.held.empty() && !options.restore.empty())
    throw CLI::ValidationError(
        "--restore", "it fills the partitions in --hold, and there are none");
  if (cluster.address.empty()) return;
  const std::string host = ParseAddress("--advertise", cluster.address).host;
  if (host == "0.0.0.0" || host == "[::]" || host == "::")
    throw CLI::ValidationError("--advertise",
                               "give an address that others can call");
}

// Returns the flag that asks for a cluster.
CLI::Option* DeclareCluster(CLI::App& app, cluster::ClusterOptions& cluster,
                            std::string& held, std::string& peer_ca) {
  CLI::Option* nats = app.add_option("--nats", cluster.nats.urls,
                                     "Join a cluster whose log is in these "
                                     "NATS servers, with commas between")
                          ->type_name("URL")
                          ->envname("SKETCHD_NATS")
                          ->excludes("--data-dir");
  const auto is_word = [](const std::string& name) {
    return !name.empty() &&
                   std::ranges::all_of(name,
                                       [](char c) {
                                         return absl::ascii_isalnum(c) ||
                                                c == '_' || c == '-';
                                       })
               ? ""
               : "it takes letters, digits, _ and -";
  };
  CLI::Option* certificate =
      AddFile(app, "--nats-cert", cluster.nats.certificate,
              "Show NATS this certificate");
  CLI::Option* key =
      AddFile(app, "--nats-key", cluster.nats.key, "Its private key")
          ->needs(certificate);
  for (CLI::Option* option :
       {AddFile(app, "--nats-creds", cluster.nats.credentials,
                "Log in to NATS with this credentials file"),
        AddFile(app, "--nats-ca", cluster.nats.ca,
                "Use TLS to NATS, and trust only this CA"),
        certificate->needs(key), key,
        app.add_option("--nats-replicas", cluster.replicas,
                       "How many NATS servers keep each new stream")
            ->check(CLI::Range(1, 5)),
        app.add_option("--cluster", cluster.name,
                       "The cluster's name, which starts those of its streams")
            ->type_name("NAME")
            ->check(is_word),
        app.add_option("--partitions", cluster.partitions,
                       "How many the cluster has, for good")
            ->check(CLI::Range(1, 1024)),
        app.add_option("--hold", held,
                       "This server's partitions, such as 0-3,6")
            ->type_name("LIST"),
        app.add_option("--advertise", cluster.address,
                       "Where others reach this server; by default --listen")
            ->type_name("HOST:PORT"),
        AddFile(app, "--peer-ca", peer_ca,
                "Who signed the other servers' certificates; by default "
                "--tls-client-ca, or the system's")}) {
    option->needs(nats);
  }
  return nats;
}

}  // namespace

Options ParseOptions(int argc, char** argv) {
  Options options{.data_dir = "./sketchd-data"};
  std::string listen(wire::kDefaultAddress);
  std::string http = "127.0.0.1:7465";
  std::string redis = "off";
  std::string max_memory;
  std::string max_log;
  std::string snapshot_every = "5m";

  CLI::App app("Serves named probabilistic sketches over gRPC.", "sketchd");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "sketchd " SKETCHD_VERSION);
  app.add_option("--listen", listen, "Where to serve gRPC")
      ->type_name("HOST:PORT");
  app.add_option("--http", http,
                 "Where to serve the page, JSON and metrics; or off")
      ->type_name("HOST:PORT");
  app.add_option("--redis", redis, "Where to speak Redis's protocol; or off")
      ->type_name("HOST:PORT");
  app.add_option("--data-dir", options.data_dir,
                 "Where to keep the log and snapshots")
      ->type_name("DIR");
  app.add_option("--max-memory", max_memory,
                 "Memory for sketches, such as 4G; by default half of the "
                 "machine's or the cgroup's")
      ->type_name("SIZE");
  app.add_option("--snapshot-every", snapshot_every, "Time between snapshots")
      ->type_name("DURATION");
  app.add_option("--max-log", max_log,
                 "Also take a snapshot when the log is this long; by default "
                 "1G, or the size of the sketches if larger")
      ->type_name("SIZE");
  AddCount(app, "--max-connections", options.max_connections,
           "Close new connections past this many");
  AddCount(app, "--max-streams", options.max_streams,
           "Refuse new streaming calls past this many");
  DeclareSite(app, options.site);
  DeclarePublishing(app, options.publish);
  AddFile(app, "--restore", options.restore,
          "First fill an empty data directory from this backup; with --nats, "
          "add its sketches to the cluster and exit");
  CLI::Option* cert = AddFile(app, "--tls-cert", options.tls_cert,
                              "Serve TLS with this PEM certificate chain");
  cert->needs(AddFile(app, "--tls-key", options.tls_key, "Its private key")
                  ->needs(cert));
  AddFile(app, "--tls-client-ca", options.tls_client_ca,
          "Let in only clients with a certificate from this CA")
      ->needs(cert);
  AddFile(app, "--tokens", options.tokens,
          "Let in only the tokens in this file; SIGHUP reloads it");
  cluster::ClusterOptions cluster;
  std::string held = "all";
  const CLI::Option* nats = DeclareCluster(app, cluster, held, options.peer_ca);
  app.add_flag("--no-vectors", options.no_vectors,
               "Use no optional vector instructions; it is slower, and gives "
               "the same bytes");
  bool behind_mesh = false;
  app.add_flag(
      "--behind-mesh", behind_mesh,
      "A mesh or proxy provides TLS and authentication, so allow any --listen");
  app.set_config("--config", "", "Read flags from `name = value` lines")
      ->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigFile>());
  app.allow_config_extras(CLI::config_extras_mode::error);

  try {
    app.parse(argc, argv);
    options.listen = ParseAddress("--listen", listen);
    if (!behind_mesh) CheckExposure("--listen", options.listen, options);
    if (http != "off") {
      options.http = ParseAddress("--http", http);
      if (!behind_mesh) CheckExposure("--http", *options.http, options);
      options.site.checks_host = options.tokens.empty();
      options.site.hosts.push_back(options.http->host);
    }
    if (redis != "off") {
      options.redis = ParseAddress("--redis", redis);
      if (!behind_mesh) CheckExposure("--redis", *options.redis, options);
    }
    SetMemory(max_memory, options);
    if (!nats->empty()) {
      if (!behind_mesh) CheckNatsExposure(cluster.nats);
      cluster.held = ParseHeld(held, cluster.partitions);
      CheckCluster(cluster, options);
      options.cluster = cluster;
      // Other holders admit writes too, so the budget alone does not bound it.
      options.memory_ceiling =
          std::min(options.memory_ceiling, options.max_memory / 2 * 3);
    }
    CheckPublishing(options);
    if (!max_log.empty())
      options.max_log = ValueOf("--max-log", ParseBytes(max_log));
    options.snapshot_every =
        ValueOf("--snapshot-every", ParseDuration(snapshot_every));
  } catch (const CLI::ConfigError& error) {
    std::println(stderr, "--config: {}; each line must be `flag-name = value`",
                 Printable(error.what()));
    std::exit(2);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? EXIT_SUCCESS : 2);
  }
  return options;
}

}  // namespace sketchd
