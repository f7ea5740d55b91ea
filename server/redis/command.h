#ifndef SKETCHD_SERVER_REDIS_COMMAND_H_
#define SKETCHD_SERVER_REDIS_COMMAND_H_

#include <span>
#include <string_view>
#include <variant>

#include "server/redis/request.h"

namespace sketchd::redis {

// The version of Redis whose commands and replies these follow.
inline constexpr std::string_view kRedisVersion = "8.8.0";
inline constexpr int kBloomModuleVersion = 80'800;

// A row in the table of commands.
struct Command {
  enum Effect { kNone, kReads, kWrites };
  using InBatch = absl::Status (*)(Request&);
  using Alone = absl::Status (*)(LoneRequest&);
  // These are the session's own.
  enum Transaction { kMulti, kExec, kDiscard };

  bool runs_alone() const { return std::holds_alternative<Alone>(run); }
  bool Takes(size_t words) const {
    return arity < 0 ? std::cmp_greater_equal(words, -arity)
                     : std::cmp_equal(words, arity);
  }

  std::string_view name;  // In lower case.
  const Family& family;
  int arity = 0;  // Its words, with the name. Below 0, the least.
  std::variant<InBatch, Alone, Transaction> run;
  Effect effect = kNone;
  // For COMMAND: the place of its last key, or -1 for the last word. The first
  // is at 1, unless this is 0.
  int last_key = effect == kNone ? 0 : 1;
  bool needs_token = true;
  bool has_long_reply = false;  // Up to 10 MB, however short the command is.
  std::string_view only_subcommand;
};

using Commands = std::span<const Command>;

// Each is in the file of its name.
Commands ConnectionCommands();
Commands CountCommands();
Commands DigestCommands();
Commands FilterCommands();
Commands KeyCommands();
Commands OwnCommands();
Commands ServerCommands();
// dump_commands.cc, for the filters.
absl::Status ScanDump(LoneRequest& request);
absl::Status LoadChunk(LoneRequest& request);

// In the order of their names.
std::span<const Command* const> AllCommands();
// In any case. Null if there is none.
const Command* FindCommand(std::string_view name);
// The error for a name that has none.
absl::Status NoSuchCommand(std::string_view name);

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_COMMAND_H_
