#include "server/redis/command.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"

namespace sketchd::redis {

std::span<const Command* const> AllCommands() {
  static const auto& all = *new auto([] {
    std::vector<const Command*> rows;
    for (const Commands table :
         {ConnectionCommands(), CountCommands(), DigestCommands(),
          FilterCommands(), KeyCommands(), OwnCommands(), ServerCommands()}) {
      for (const Command& command : table) rows.push_back(&command);
    }
    std::ranges::sort(rows, {}, &Command::name);
    return rows;
  }());
  return all;
}

const Command* FindCommand(std::string_view name) {
  static const auto& by_name = *new auto([] {
    absl::flat_hash_map<std::string_view, const Command*> rows;
    for (const Command* command : AllCommands()) rows[command->name] = command;
    return rows;
  }());
  std::array<char, 32> lowered;
  if (name.size() > lowered.size()) return nullptr;
  std::ranges::transform(name, lowered.begin(), absl::ascii_tolower);
  const auto found =
      by_name.find(std::string_view(lowered.data(), name.size()));
  return found == by_name.end() ? nullptr : found->second;
}

absl::Status NoSuchCommand(std::string_view name) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(
        names, [&](std::string_view one) { return IsKeyword(name, one); });
  };
  const std::string_view why =
      is_one_of({"bf.debug", "cf.debug", "cf.compact", "debug", "object",
                 "pfdebug", "pfselftest"})
          ? "it is about Redis's own layouts, and sketchd's differ"
      : is_one_of({"dump", "restore"})
          ? "sketchd cannot read or write Redis's dumps; use sketchctl export "
            "and import"
          : "sketchd stores only sketches, and COMMAND LIST names what it "
            "takes";
  return RedisError("ERR unknown command {}: {}", Shown(name), why);
}

}  // namespace sketchd::redis
