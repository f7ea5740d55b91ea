// A command is a write in the form that the log stores, so the actions are part
// of the stored format (docs/formats.md). A command changes one sketch.

#ifndef SKETCHD_SERVER_STORE_COMMAND_H_
#define SKETCHD_SERVER_STORE_COMMAND_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"
#include "core/sketch/edits.h"
#include "server/store/object.h"

namespace sketchd {

namespace action {

struct Create {
  SketchSpec spec;
  ExpiryRule expiry;
};

struct Delete {};

struct Rename {
  std::string new_name;
  bool replace = false;
};

// An add or a removal.
struct Edit {
  SketchSpec spec;  // What the items were hashed for; the sketch must have it.
  AnyInput input;
  std::optional<ExpiryRule>
      create;  // Set if a missing sketch is to be created.
  std::optional<Instant> event;
};

// Carries the sources' union, exported, so replay needs no other sketch.
struct Merge {
  SketchSpec spec;
  std::string_view exported;  // Empty if every source was skipped.
};

struct Import {
  SketchSpec spec;
  std::string_view exported;
  bool replace = false;
  ExpiryRule expiry;
};

// A write that was refused before the log, but whose request id may belong to
// one that was applied. Only the log's order can tell.
struct Refuse {
  absl::Status reason;
};

struct Update {
  ExpiryRule expiry;
};

// The server's own: a query used a sketch that expires when idle. With no name,
// it does nothing.
struct Use {};

// The server's own, with no name: frees some sketches that have expired.
struct Sweep {};

// The server's own: frees the slices that have left a window.
struct Slide {};

// The server's own, with no name: every replica takes a digest.
struct TakeDigest {};

// The server's own, with no name: the partition's time steps to the command's,
// back or forward, and no time passes.
struct Step {
  Instant from;
};

// A merge in an atomic group, which reads its sources when it is applied.
struct Unite {
  std::vector<std::string> sources;
  bool skip_missing = false;
};

// An update on conditions. A time that has passed deletes the sketch.
struct UpdateIf {
  ExpiryRule expiry;
  ExpiryConditions conditions;
};

// A merge in an atomic group whose result is a new sketch, which then takes the
// name.
struct Combine {
  // As in the API.
  enum class Into : uint8_t { kAdded, kEmptied, kReplaced, kNew };
  struct Source {
    std::string name;
    uint64_t weight = 1;
  };

  bool keeps_spec_and_expiry() const { return into <= Into::kEmptied; }

  std::vector<Source> sources;
  bool skip_missing = false;
  Into into = Into::kAdded;
  bool with_expiry = false;
  std::string kind;  // Empty allows any.
  std::optional<SketchSpec> result;
  bool result_is_a_default = false;  // It counts only if no sketch is found.
};

}  // namespace action

// An alternative's place is its number on disk: only ever append.
using Action =
    std::variant<action::Create, action::Delete, action::Rename, action::Edit,
                 action::Merge, action::Import, action::Refuse, action::Update,
                 action::Use, action::Sweep, action::Slide, action::TakeDigest,
                 action::Step, action::Unite, action::UpdateIf,
                 action::Combine>;

struct RequestId {
  std::string_view client;
  uint64_t sequence = 0;
  // The client will never retry this sequence number or an earlier one.
  uint64_t confirmed = 0;
  uint32_t index = 0;  // Among the writes that share the sequence number.
};

// The sketch that a command left behind.
struct Result {
  bool created = false;
  SketchSpec spec;
  Stats stats;
  Expiry expiry;
  std::optional<AnyReceipt> receipt;  // An edit has one, unless it was late.
};

// Kept for retries, and so also stored.
struct Outcome {
  absl::Status status;
  std::optional<Result> result;
  Report report;
};

using OnOutcome = std::move_only_function<void(const Outcome&)>;

// An edit may be a run: several neighbouring writes to one sketch, its parts,
// whose items lie end to end. This is where each part ends. It is empty for any
// other command.
using Ends = SmallVector<uint32_t>;

// One for the whole command, or one for each part.
using Outcomes = SmallVector<Outcome>;

// What one part gets of a command's outcomes.
struct Share {
  static Share Of(const Outcomes& outcomes, const Ends& ends, size_t part);

  bool created() const { return is_first && outcome.result->created; }
  // Empty if the write has no flags.
  std::span<const uint8_t> flags() const;
  // `part` must be empty.
  void CopyReportTo(Report& part) const;
  // As if the part had been a command.
  Outcome Copy() const;

  const Outcome& outcome;
  bool is_first = true;
  size_t first_item = 0;
  size_t items = SIZE_MAX;
};

struct Command {
  size_t part_count() const { return std::max<size_t>(ends.size(), 1); }
  // For a run: each part, as a command of its own.
  std::vector<Command> Split() const;
  // Once its group is done.
  Share ShareOf(size_t part) const;

  // Of the first part. The others have the next indexes.
  std::optional<RequestId> request;
  std::string_view name;
  Action action;
  Ends ends;
  EditOptions options;

  // The rest is not stored.

  ObjectPtr found;  // What had the name at admission, if that is known.
  uint64_t growth_bytes = 0;  // The most that it may allocate, likewise.
  uint64_t log_bytes = 0;
  Outcomes outcomes;
  // In place of those, if a run had to be taken apart to sort out retries.
  std::vector<Command> parts;
};

// Equal for a write and its retries, and one for each part. 0 for Refuse, which
// could stand for any.
SmallVector<uint64_t> Fingerprints(const Command& command);

// FAILED_PRECONDITION, naming both sketches and the field, if shapes differ.
absl::Status CheckCombinable(std::string_view a_name, const SketchSpec& a,
                             std::string_view b_name, const SketchSpec& b);

// FAILED_PRECONDITION unless `kind` is empty or the sketch's.
absl::Status CheckKind(std::string_view name, const SketchSpec& spec,
                       std::string_view kind);

// The spec that a merge gives its destination, or why it is refused. `find`
// gives null for a missing sketch.
absl::StatusOr<SketchSpec> SpecAfter(
    const action::Combine& combine, std::string_view destination,
    absl::FunctionRef<const SketchSpec*(std::string_view)> find);

// The refusals that both admission and apply can give.
absl::Status NameTaken(std::string_view name);
absl::Status NoSuchSketch(std::string_view name);
absl::Status NothingToMerge(std::string_view destination);
absl::Status SpecConflict(std::string_view name, const SketchSpec& existing,
                          const SketchSpec& wanted);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_COMMAND_H_
