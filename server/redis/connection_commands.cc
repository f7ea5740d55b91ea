// The commands about the connection itself.

#include <algorithm>
#include <format>

#include "absl/strings/ascii.h"
#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr Family kConnection{.group = "connection"};

// A user's name means nothing here: the password is the token.
absl::StatusOr<Caller> CallerWith(std::string_view token, Service& service) {
  const Caller caller(std::format("Bearer {}", token), Transport::kRedis);
  // It goes into a header, if a call is passed to another server.
  const absl::Status known =
      token.size() <= 1'024 && std::ranges::all_of(token, absl::ascii_isprint)
          ? service.Authenticate(caller)
          : Unauthenticated("not a token");
  if (known.ok()) return caller;
  service.CountUnread(caller, known);
  return RedisError(
      "WRONGPASS the password is not one of this server's tokens");
}

// CLIENT INFO shows labels with spaces between them.
absl::Status CheckLabel(std::string_view label) {
  if (label.size() <= 1'024 && std::ranges::all_of(label, absl::ascii_isgraph))
    return absl::OkStatus();
  return RedisError(
      "ERR a client's name or library must be at most 1,024 printable ASCII "
      "characters, without spaces");
}

absl::Status Auth(LoneRequest& request) {
  if (request.arguments.size() > 2) return SyntaxError();
  SKETCHD_ASSIGN_OR_RETURN(
      request.client.caller,
      CallerWith(request.arguments.back(), request.server.service));
  request.out.Ok();
  return absl::OkStatus();
}

absl::Status Hello(LoneRequest& request) {
  const Arguments words = request.arguments;
  Replies& out = request.out;
  const auto version = words.empty() ? static_cast<int64_t>(out.protocol())
                                     : ToInteger(words[0]);
  if (!version) return NotAnInteger();
  if (version != 2 && version != 3)
    return RedisError("NOPROTO unsupported protocol version");
  Client client = request.client;
  for (size_t i = 1; i < words.size(); ++i) {
    if (IsKeyword(words[i], "AUTH") && i + 2 < words.size()) {
      SKETCHD_ASSIGN_OR_RETURN(
          client.caller, CallerWith(words[i += 2], request.server.service));
    } else if (IsKeyword(words[i], "SETNAME") && i + 1 < words.size()) {
      SKETCHD_RETURN_IF_ERROR(CheckLabel(words[++i]));
      client.name = words[i];
    } else {
      return SyntaxError();
    }
  }
  SKETCHD_RETURN_IF_ERROR(request.server.service.Authenticate(client.caller));
  request.client = client;
  out.set_protocol(static_cast<Protocol>(*version));
  out.Map(7);
  out.Bulk("server"), out.Bulk("sketchd");
  out.Bulk("version"), out.Bulk(kRedisVersion);
  out.Bulk("proto"), out.Integer(*version);
  out.Bulk("id"), out.Count(client.id);
  out.Bulk("mode"), out.Bulk("standalone");
  out.Bulk("role"), out.Bulk("master");
  out.Bulk("modules"), out.Array(1), out.Map(2);
  out.Bulk("name"), out.Bulk("bf");
  out.Bulk("ver"), out.Integer(kBloomModuleVersion);
  return absl::OkStatus();
}

absl::Status DescribeClient(LoneRequest& request) {
  const Arguments words = request.arguments;
  Client& client = request.client;
  Replies& out = request.out;
  const std::string form = Lowered(words[0].substr(0, 16));
  const size_t wanted = form == "setinfo" ? 3 : form == "setname" ? 2 : 1;
  if (wanted == 1 && form != "id" && form != "getname" && form != "info")
    return NoSuchSubcommand(request.name, words[0]);
  if (words.size() != wanted) return WrongArity("client|" + form);
  if (form == "id") {
    out.Count(client.id);
  } else if (form == "getname") {
    client.name.empty() ? out.Null() : out.Bulk(client.name);
  } else if (form == "info") {
    out.Text(std::format("id={} name={} db=0 resp={} lib-name={} lib-ver={}\n",
                         client.id, client.name,
                         std::to_underlying(out.protocol()), client.library,
                         client.library_version));
  } else {
    std::string* label = form == "setname"                 ? &client.name
                         : IsKeyword(words[1], "LIB-NAME") ? &client.library
                         : IsKeyword(words[1], "LIB-VER")
                             ? &client.library_version
                             : nullptr;
    if (!label)
      return RedisError("ERR Unrecognized option {}", Shown(words[1]));
    SKETCHD_RETURN_IF_ERROR(CheckLabel(words.back()));
    *label = words.back();
    out.Ok();
  }
  return absl::OkStatus();
}

absl::Status Quit(LoneRequest& request) {
  request.client.has_quit = true;
  request.out.Ok();
  return absl::OkStatus();
}

absl::Status Echo(Request& request) {
  return request.Then(
      [text = request.arguments[0]](Answers /*answers*/, Replies& out) {
        out.Bulk(text);
      });
}

absl::Status Ping(Request& request) {
  if (request.arguments.size() > 1) return WrongArity(request.name);
  if (!request.arguments.empty()) return Echo(request);
  return request.Then(
      [](Answers /*answers*/, Replies& out) { out.Status("PONG"); });
}

absl::Status SelectDatabase(Request& request) {
  SKETCHD_RETURN_IF_ERROR(CheckDatabase(request.arguments[0]));
  return request.ThenOk();
}

}  // namespace

Commands ConnectionCommands() {
  static constexpr Command kRows[] = {
      {.name = "auth",
       .family = kConnection,
       .arity = -2,
       .run = Auth,
       .needs_token = false},
      {.name = "hello",
       .family = kConnection,
       .arity = -1,
       .run = Hello,
       .needs_token = false},
      {.name = "quit",
       .family = kConnection,
       .arity = -1,
       .run = Quit,
       .needs_token = false},
      {"client", kConnection, -2, DescribeClient},
      {"discard", kConnection, 1, Command::kDiscard},
      {"echo", kConnection, 2, Echo},
      {"exec", kConnection, 1, Command::kExec},
      {"multi", kConnection, 1, Command::kMulti},
      {"ping", kConnection, -1, Ping},
      {"select", kConnection, 2, SelectDatabase}};
  return kRows;
}

}  // namespace sketchd::redis
