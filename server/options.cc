#include "server/options.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "proto/wire/limits.h"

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

void ParseAddress(const std::string& address, Options& options) {
  const size_t colon = address.rfind(':');
  uint16_t port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !CLI::detail::lexical_cast(address.substr(colon + 1), port)) {
    throw CLI::ValidationError("--listen",
                               fmt::format("{:?} is not HOST:PORT", address));
  }
  options.host = address.substr(0, colon);
  options.port = port;
}

// Leaves room for the page cache, network buffers and other programs.
uint64_t HalfOfMemory() {
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) / 2;
}

}  // namespace

Options ParseOptions(int argc, char** argv) {
  Options options{.data_dir = "./sketchd-data"};
  std::string listen(wire::kDefaultAddress);
  std::string max_memory;
  std::string snapshot_every = "5m";

  CLI::App app("Serves named probabilistic sketches over gRPC.", "sketchd");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "sketchd " SKETCHD_VERSION);
  app.add_option("--listen", listen, "Where to serve gRPC")
      ->type_name("HOST:PORT");
  app.add_option("--data-dir", options.data_dir,
                 "Where to keep the log and snapshots")
      ->type_name("DIR");
  app.add_option("--max-memory", max_memory,
                 "Memory for sketches, such as 4G; by default half of the "
                 "machine's")
      ->type_name("SIZE");
  app.add_option("--snapshot-every", snapshot_every, "Time between snapshots")
      ->type_name("DURATION");
  app.set_config("--config", "", "Read flags from `name = value` lines")
      ->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigFile>());
  app.allow_config_extras(CLI::config_extras_mode::error);

  try {
    app.parse(argc, argv);
    ParseAddress(listen, options);
    options.max_memory = max_memory.empty()
                             ? HalfOfMemory()
                             : ValueOf("--max-memory", ParseBytes(max_memory));
    options.snapshot_every =
        ValueOf("--snapshot-every", ParseDuration(snapshot_every));
  } catch (const CLI::ConfigError& error) {
    fmt::print(stderr, "--config: {}; each line must be `flag-name = value`\n",
               Printable(error.what()));
    std::exit(2);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? EXIT_SUCCESS : 2);
  }
  return options;
}

}  // namespace sketchd
