// The commands about all keys, and about the server.

#include <fnmatch.h>

#include <algorithm>
#include <format>
#include <ranges>
#include <vector>

#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr Family kServer{.group = "server"};

// Redis's patterns are those of a shell, except that only ^ negates a set.
class Pattern {
 public:
  static absl::StatusOr<Pattern> Read(std::string_view text) {
    if (text.size() > 2 * wire::kMaxNameBytes || text.contains('\0') ||
        !IsUtf8(text))
      return InvalidArgument("a pattern must be UTF-8 of at most {} bytes",
                             2 * wire::kMaxNameBytes);
    return Pattern(text);
  }

  // What every match starts with.
  std::string prefix() const {
    return text_.substr(0, text_.find_first_of("*?[\\"));
  }
  bool Matches(const std::string& name) const {
    return fnmatch(text_.c_str(), name.c_str(), 0) == 0;
  }

 private:
  explicit Pattern(std::string_view text)
      : text_(absl::StrReplaceAll({text.data(), text.size()},
                                  {{"[!", "[\\!"}})) {}

  std::string text_;
};

// Calls `take(page)` until every name that starts with `prefix` has been given.
absl::Status ForEachPage(const BlockingService& server,
                         const std::string& prefix, auto take) {
  v1::ListRequest list;
  list.set_prefix(prefix);
  do {
    SKETCHD_ASSIGN_OR_RETURN(const auto page,
                             server.Call<v1::ListResponse>(list));
    SKETCHD_RETURN_IF_ERROR(take(page));
    list.set_page_token(page.next_page_token());
  } while (!list.page_token().empty());
  return absl::OkStatus();
}

void WriteNames(std::span<const std::string> names, Replies& out) {
  out.Array(names.size());
  for (const std::string& name : names) out.Bulk(name);
}

absl::StatusOr<uint64_t> CountKeys(const BlockingService& server) {
  v1::ListRequest list;
  list.set_count(true);
  list.set_page_size(1);
  SKETCHD_ASSIGN_OR_RETURN(const auto page,
                           server.Call<v1::ListResponse>(list));
  return page.total();
}

absl::Status DatabaseSize(LoneRequest& request) {
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t keys, CountKeys(request.server));
  request.out.Count(keys);
  return absl::OkStatus();
}

absl::Status MatchingKeys(LoneRequest& request) {
  SKETCHD_ASSIGN_OR_RETURN(const Pattern pattern,
                           Pattern::Read(request.arguments[0]));
  std::vector<std::string> names;
  size_t bytes = 0;
  SKETCHD_RETURN_IF_ERROR(ForEachPage(
      request.server, pattern.prefix(), [&](const v1::ListResponse& page) {
        for (const v1::SketchInfo& info : page.sketches()) {
          if (pattern.Matches(info.name()))
            bytes += names.emplace_back(info.name()).size();
        }
        if (bytes <= wire::kMaxBytesAhead) return absl::OkStatus();
        return ResourceExhausted("the names pass {}; use SCAN",
                                 FormatBytes(wire::kMaxBytesAhead));
      }));
  WriteNames(names, request.out);
  return absl::OkStatus();
}

absl::Status ScanKeys(LoneRequest& request) {
  const Arguments words = request.arguments;
  const auto cursor = ToInteger(words[0], 0);
  if (!cursor) return RedisError("ERR invalid cursor");
  std::string_view match = "*";
  std::optional<std::string_view> type;
  std::optional<int64_t> count = 10;
  for (size_t i = 1; i < words.size(); i += 2) {
    if (i + 1 == words.size()) return SyntaxError();
    if (IsKeyword(words[i], "MATCH")) {
      match = words[i + 1];
    } else if (IsKeyword(words[i], "TYPE")) {
      type = words[i + 1];
    } else if (!IsKeyword(words[i], "COUNT") ||
               !(count = ToInteger(words[i + 1], 1))) {
      return SyntaxError();
    }
  }
  SKETCHD_ASSIGN_OR_RETURN(const Pattern pattern, Pattern::Read(match));
  v1::ListRequest list;
  list.set_prefix(pattern.prefix());
  list.set_page_size(std::min<int64_t>(*count, wire::kMaxPageSize));
  SKETCHD_ASSIGN_OR_RETURN(*list.mutable_page_token(),
                           request.stash.TokenFor(*cursor));
  SKETCHD_ASSIGN_OR_RETURN(const auto page,
                           request.server.Call<v1::ListResponse>(list));

  std::vector<std::string> names;
  for (const v1::SketchInfo& info : page.sketches()) {
    if (pattern.Matches(info.name()) &&
        (!type || IsKeyword(*type, TypeOf(info))))
      names.push_back(info.name());
  }
  request.out.Array(2);
  request.out.Bulk(
      std::to_string(request.stash.CursorFor(page.next_page_token(), *cursor)));
  WriteNames(names, request.out);
  return absl::OkStatus();
}

absl::Status FlushKeys(LoneRequest& request) {
  const Arguments options = request.arguments;
  if (options.size() > 1 ||
      (!options.empty() && !IsKeyword(options[0], "SYNC") &&
       !IsKeyword(options[0], "ASYNC")))
    return SyntaxError();
  SKETCHD_RETURN_IF_ERROR(
      request.server.service.CheckAdminOfAll(request.server.caller));
  SKETCHD_RETURN_IF_ERROR(
      ForEachPage(request.server, "", [&](const v1::ListResponse& page) {
        v1::BatchRequest batch;
        for (const v1::SketchInfo& info : page.sketches())
          batch.add_operations()->mutable_delete_()->set_name(info.name());
        SKETCHD_ASSIGN_OR_RETURN(const auto deleted,
                                 request.server.Call<v1::BatchResponse>(batch));
        for (const v1::OperationResult& result : deleted.results()) {
          const absl::Status status(
              static_cast<absl::StatusCode>(result.failure().code()),
              result.failure().message());
          if (!absl::IsNotFound(status)) SKETCHD_RETURN_IF_ERROR(status);
        }
        return absl::OkStatus();
      }));
  request.out.Ok();
  return absl::OkStatus();
}

// Clients ask on connecting, so it leaves out what the token may not see, and
// what a cluster cannot tell now.
absl::Status ServerInfo(LoneRequest& request) {
  std::string text;
  const auto add = [&](std::string_view section, auto lines) {
    const auto is_it = [&](std::string_view word) {
      return std::ranges::any_of(
          std::array<std::string_view, 4>{section, "all", "default",
                                          "everything"},
          std::bind_front(IsKeyword, word));
    };
    if (!request.arguments.empty() &&
        std::ranges::none_of(request.arguments, is_it))
      return;
    text += std::format("{}# {}\r\n{}", text.empty() ? "" : "\r\n", section,
                        lines());
  };
  const auto status =
      request.server.Call<v1::GetStatusResponse>(v1::GetStatusRequest());
  add("Server", [] {
    return std::format(
        "server_name:sketchd\r\nsketchd_version:" SKETCHD_VERSION
        "\r\nredis_version:{}\r\nredis_mode:standalone\r\narch_bits:{}\r\n",
        kRedisVersion, 8 * sizeof(void*));
  });
  add("Memory", [&] {
    return !status.ok()
               ? ""
               : std::format(
                     "used_memory:{}\r\nmaxmemory:{}\r\nmaxmemory_policy:"
                     "noeviction\r\n",
                     status->memory_bytes(), status->max_memory_bytes());
  });
  add("Persistence", [] { return "loading:0\r\naof_enabled:1\r\n"; });
  add("Replication", [] { return "role:master\r\n"; });
  // Clients look here to learn whether there are commands such as BF.ADD.
  add("Modules", [] {
    return std::format("module:name=bf,ver={}\r\n", kBloomModuleVersion);
  });
  add("Cluster", [] { return "cluster_enabled:0\r\n"; });
  add("Keyspace", [&] {
    const uint64_t keys = CountKeys(request.server).value_or(0);
    return keys == 0 ? "" : std::format("db0:keys={}\r\n", keys);
  });
  request.out.Text(text);
  return absl::OkStatus();
}

// Those of Redis's settings that have a meaning here.
absl::Status ServerConfig(Request& request) {
  using Setting = std::pair<std::string, std::string>;
  std::vector<Setting> others = {
      {"appendfsync", "always"},
      {"appendonly", "yes"},
      {"databases", "1"},
      {"maxmemory-policy", "noeviction"},
      {"proto-max-bulk-len", std::to_string(wire::kMaxMessageBytes)},
      {"save", ""},
      {"timeout", "0"}};
  std::vector<Setting> asked;
  for (const std::string_view word : request.rest()) {
    SKETCHD_ASSIGN_OR_RETURN(const Pattern pattern,
                             Pattern::Read(Lowered(word)));
    std::erase_if(others, [&](const Setting& setting) {
      return pattern.Matches(setting.first) && (asked.push_back(setting), true);
    });
  }
  return request.Then([asked](Answers /*answers*/, Replies& out) {
    out.Map(asked.size());
    for (const auto& [name, value] : asked) out.Bulk(name), out.Bulk(value);
  });
}

void WriteCommandInfo(const Command* command, Replies& out) {
  if (!command) return out.Null();
  out.Array(10);
  out.Bulk(command->name);
  out.Integer(command->arity);
  out.Set(command->effect != Command::kNone);
  if (command->effect != Command::kNone)
    out.Status(command->effect == Command::kReads ? "readonly" : "write");
  const bool has_keys = command->last_key != 0;
  for (const int place : {int{has_keys}, command->last_key, int{has_keys}})
    out.Integer(place);
  // It has no categories, tips, key specifications or subcommands.
  for (int list = 0; list < 4; ++list) out.Set(0);
}

absl::Status DescribeCommands(LoneRequest& request) {
  Replies& out = request.out;
  const std::string_view form =
      request.arguments.empty() ? "INFO" : request.arguments[0];
  const Arguments names = request.arguments.subspan(!request.arguments.empty());
  if (names.size() > 10 * AllCommands().size()) return WrongArity(request.name);
  std::vector<const Command*> commands(std::from_range, AllCommands());
  if (!names.empty())
    commands.assign_range(std::views::transform(names, FindCommand));
  if (IsKeyword(form, "INFO")) {
    out.Array(commands.size());
    for (const Command* command : commands) WriteCommandInfo(command, out);
  } else if (IsKeyword(form, "DOCS")) {
    std::erase(commands, nullptr);
    out.Map(commands.size());
    for (const Command* command : commands) {
      out.Bulk(command->name);
      out.Map(1);
      out.Bulk("group");
      out.Bulk(command->family.group);
    }
  } else if (!IsKeyword(form, "COUNT") && !IsKeyword(form, "LIST")) {
    return NoSuchSubcommand(request.name, form);
  } else if (!names.empty()) {
    return SyntaxError();
  } else if (IsKeyword(form, "COUNT")) {
    out.Count(commands.size());
  } else {
    out.Array(commands.size());
    for (const Command* command : commands) out.Bulk(command->name);
  }
  return absl::OkStatus();
}

}  // namespace

Commands ServerCommands() {
  using enum Command::Effect;
  static constexpr Command kRows[] = {
      {"command", kServer, -1, DescribeCommands},
      {.name = "config",
       .family = kServer,
       .arity = -3,
       .run = ServerConfig,
       .only_subcommand = "GET"},
      {"dbsize", kServer, 1, DatabaseSize, kReads, 0},
      {"flushall", kServer, -1, FlushKeys, kWrites, 0},
      {"flushdb", kServer, -1, FlushKeys, kWrites, 0},
      {"info", kServer, -1, ServerInfo},
      {"keys", kServer, 2, MatchingKeys, kReads, 0},
      {"scan", kServer, -2, ScanKeys, kReads, 0}};
  return kRows;
}

}  // namespace sketchd::redis
