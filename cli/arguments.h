#ifndef SKETCHD_CLI_ARGUMENTS_H_
#define SKETCHD_CLI_ARGUMENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "cli/feed_reader.h"
#include "cli/item_source.h"
#include "cli/load.h"
#include "cli/output.h"
#include "client/client.h"

namespace sketchd::cli {

struct Arguments;
using Command = absl::Status(const client::Client&, const Arguments&);

// A command, and whichever of these it takes.
struct Arguments {
  Command* command = nullptr;
  std::string server;
  client::Timeout timeout{};
  client::Credentials credentials;
  Audience audience = Audience::kPipe;

  std::string name;
  std::string new_name;
  std::string other_name;
  std::vector<std::string> names;
  client::Selection others;  // Sources, or the rest of a union.
  bool is_under = false;     // A prefix stands in place of the name.
  client::IfExists if_exists = client::IfExists::kFail;
  SketchSpec spec;
  v1::Expiry expiry;

  ItemSource items;
  std::optional<uint64_t> weight;
  std::optional<Instant> time;
  uint64_t most_bad_lines = 0;
  std::string weight_column;
  std::string time_column;
  std::optional<absl::TimeZone> time_zone;
  std::string path;
  std::vector<std::string> paths;
  std::optional<std::string> id;
  bool lines = false;
  bool by_bytes = false;

  Span span;
  std::optional<client::Grouping> grouping;
  std::vector<std::string> minus;
  bool by_slice = false;
  bool allow_stale = false;
  std::vector<std::string> numbers;  // As they were typed.
  std::optional<uint64_t> rows;

  FeedFile feed;
  client::LoadOptions load;
  std::string source;
  v1::OwnRules own = v1::OWN_RULES_UNSPECIFIED;
  std::optional<blocklist::Scope> scope;

  Load bench;
  KeyShape keys = KeyShape::kUrl;
};

// Exits after --help or a mistake.
Arguments ParseArguments(int argc, char** argv);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ARGUMENTS_H_
