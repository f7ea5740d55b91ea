// A command is a write in the form that the log stores, so these structs are
// part of the stored format (docs/formats.md). A command changes one sketch,
// and carries all that applying it needs.

#ifndef SKETCHD_SERVER_STORE_COMMAND_H_
#define SKETCHD_SERVER_STORE_COMMAND_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/any_invocable.h"
#include "core/sketch/kinds.h"

namespace sketchd {

namespace action {

struct Create {
  AnySpec spec;
};

struct Delete {};

struct Rename {
  std::string new_name;
  bool replace = false;
};

struct Add {
  AnySpec spec;  // What the items were hashed for; the sketch must have it.
  bool create = false;
  AnyInput input;
};

// Carries the sources' union, exported, so replay needs no other sketch.
struct Merge {
  AnySpec spec;
  std::string_view exported;  // Empty if every source was skipped.
};

struct Import {
  AnySpec spec;
  std::string_view exported;
  bool replace = false;
};

// A write that was refused before the log, but whose request id may belong to
// one that was applied. Only the log's order can tell.
struct Refuse {
  absl::Status reason;
};

}  // namespace action

// An alternative's place is its number on disk: only ever append.
using Action =
    std::variant<action::Create, action::Delete, action::Rename, action::Add,
                 action::Merge, action::Import, action::Refuse>;

struct RequestId {
  std::string client;
  uint64_t sequence = 0;
  // The client will never retry this sequence number or an earlier one.
  uint64_t confirmed = 0;
};

struct Command {
  int64_t unix_millis = 0;
  std::optional<RequestId> request;
  std::string name;
  Action action;
};

// The sketch that a command left behind.
struct Result {
  bool created = false;
  AnySpec spec;
  Stats stats;
  std::optional<AnyReceipt> receipt;
};

// Kept for retries, and so also stored.
struct Outcome {
  absl::Status status;
  std::optional<Result> result;
};

using OnOutcome = absl::AnyInvocable<void(const Outcome&)>;

// Equal for a write and its retries. 0 for Refuse, which could stand for any.
uint64_t Fingerprint(const Command& command);

// The refusals that both admission and apply can give.
absl::Status NoSuchSketch(std::string_view name);
absl::Status SpecConflict(std::string_view name, const AnySpec& existing,
                          const AnySpec& wanted);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_COMMAND_H_
