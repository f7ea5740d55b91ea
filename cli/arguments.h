#ifndef SKETCHD_CLI_ARGUMENTS_H_
#define SKETCHD_CLI_ARGUMENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/item_source.h"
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
  Audience audience = Audience::kPipe;

  std::string name;
  std::string new_name;
  std::vector<std::string> names;  // Or the numbers to ask about.
  std::string prefix;
  std::string path;
  AnySpec spec;
  ItemSource items;
  std::optional<uint64_t> weight;
  uint64_t rows = 10;
  bool replace = false;
  bool skip_missing = false;
};

// Exits after --help or a mistake.
Arguments ParseArguments(int argc, char** argv);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ARGUMENTS_H_
