#include "server/redis/errors.h"

#include <format>

#include "core/base/format.h"

namespace sketchd::redis {
namespace {

// Only the code and the message come back from another server, so the causes
// that share a code are told apart by their words.
bool Says(const absl::Status& status, absl::StatusCode code,
          std::string_view words) {
  return status.code() == code && MessageOf(status).contains(words);
}

}  // namespace

absl::Status WrongArity(std::string_view command) {
  return RedisError("ERR wrong number of arguments for '{}' command", command);
}

absl::Status SyntaxError() { return RedisError("ERR syntax error"); }

absl::Status WrongType() {
  return RedisError(
      "WRONGTYPE Operation against a key holding the wrong kind of value");
}

absl::Status NotAnInteger() {
  return RedisError("ERR value is not an integer or out of range");
}

absl::Status NoSuchSubcommand(std::string_view command, std::string_view word) {
  return RedisError("ERR unknown subcommand {} of '{}'", Shown(word), command);
}

std::string Shown(std::string_view word) {
  return std::format("'{}'", word.substr(0, 128));
}

bool IsWrongKind(const absl::Status& status) {
  using enum absl::StatusCode;
  return Says(status, kFailedPrecondition, "\" is of kind ") ||
         Says(status, kFailedPrecondition, "\": kind differs") ||
         Says(status, kAlreadyExists, "\" exists and its kind differs");
}

std::string ErrorLine(const absl::Status& error, const Family& family) {
  using enum absl::StatusCode;
  const auto after = [&](std::string_view prefix) {
    return std::format("{} {}", prefix, MessageOf(error));
  };
  if (IsWrongKind(error) &&
      !(absl::IsAlreadyExists(error) && family.exists_as_any_kind))
    return MessageOf(WrongType());
  if (Says(error, kFailedPrecondition, "in different"))
    return after("CROSSSLOT");
  if (Says(error, kResourceExhausted, "one that is not fixed") &&
      !family.full.empty())
    return std::string(family.full);
  if (Says(error, kResourceExhausted, " of memory")) return after("OOM");
  switch (error.code()) {
    case RedisError.code:
      return MessageOf(error);
    case kNotFound:
      return family.missing.empty() ? after("ERR")
                                    : std::string(family.missing);
    case kAlreadyExists:
      return family.exists.empty() ? after("ERR") : std::string(family.exists);
    case kUnauthenticated:
      return "NOAUTH Authentication required.";
    case kPermissionDenied:
      return after("NOPERM");
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return after(family.prefix);
    default:
      return after("ERR");
  }
}

}  // namespace sketchd::redis
