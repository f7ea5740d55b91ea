#ifndef SKETCHD_SERVER_REDIS_ERRORS_H_
#define SKETCHD_SERVER_REDIS_ERRORS_H_

#include <string>
#include <string_view>

#include "core/base/status.h"

namespace sketchd::redis {

// The door's own errors. The message is the whole line, with Redis's prefix.
// NOLINTNEXTLINE(readability-identifier-naming): it is called like a function.
inline constexpr ErrorMaker RedisError{absl::StatusCode::kInternal};

absl::Status WrongArity(std::string_view command);
absl::Status SyntaxError();
absl::Status WrongType();
absl::Status NotAnInteger();
absl::Status NoSuchSubcommand(std::string_view command, std::string_view word);
// For a message: the word, cut short if it is long.
std::string Shown(std::string_view word);

// Commands about one kind of sketch, and what Redis's errors are for them.
struct Family {
  std::string_view group;
  std::string_view kind;  // Empty if they take any.
  std::string_view prefix = "ERR";
  // Whole lines. Without one, the service's own words are used.
  std::string_view missing;
  std::string_view exists;
  std::string_view full;
  // Whether `exists` is also for a key of another kind.
  bool exists_as_any_kind = false;
};

bool IsWrongKind(const absl::Status& status);

// The line that tells a Redis client of any error.
std::string ErrorLine(const absl::Status& error, const Family& family);

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_ERRORS_H_
