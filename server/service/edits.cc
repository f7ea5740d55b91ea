// Add and Remove.

#include <utility>

#include "proto/wire/kind.h"
#include "proto/wire/names.h"
#include "proto/wire/parser.h"
#include "proto/wire/time.h"
#include "server/service/selection.h"
#include "server/service/writes.h"

namespace sketchd {
namespace {

absl::Status ReadCreation(const Operation& add, const SketchSpec* existing,
                          Instant now, LastCreate& last, action::Edit& edit) {
  const bool keeps_its_own = existing && add.options.any_spec;
  if (!keeps_its_own &&
      (!existing || *add.create != last.bytes || last.spec != *existing)) {
    v1::Spec message;
    SKETCHD_RETURN_IF_ERROR(wire::Parse(*add.create, message));
    SKETCHD_ASSIGN_OR_RETURN(last.spec,
                             SpecToCreate(add.name, message, existing));
    last.bytes = *add.create;
  }
  edit.spec = keeps_its_own ? *existing : *last.spec;
  edit.create.emplace();
  if (!add.expiry) return absl::OkStatus();
  v1::Expiry message;
  SKETCHD_RETURN_IF_ERROR(wire::Parse(*add.expiry, message));
  SKETCHD_ASSIGN_OR_RETURN(edit.create, ReadExpiry(message, now));
  return absl::OkStatus();
}

absl::Status ReadEvent(const Operation& operation, Instant now,
                       action::Edit& edit) {
  if (!edit.spec.window) return HasNoWindow(operation.name);
  google::protobuf::Timestamp message;
  SKETCHD_RETURN_IF_ERROR(wire::Parse(*operation.time, message));
  SKETCHD_ASSIGN_OR_RETURN(edit.event, wire::ReadInstant("time", message));
  return edit.spec.window->SliceFor(*edit.event, now).status();
}

template <Stored S>
absl::StatusOr<InputOf<S>> ReadRemoval(const Operation& remove,
                                       const SketchSpec& spec,
                                       const wire::ItemsView& items) {
  if constexpr (Removable<S>) {
    // In another slice, a look-alike would lose its copy.
    if (spec.window && !remove.time) {
      return InvalidArgument(
          "{} has a window, so a removal needs the time that its add had",
          Quoted(remove.name));
    }
    return wire::Kind<S>::ReadRemoval(std::get<SpecOf<S>>(spec.kind), items);
  } else if constexpr (!Mergeable<S>) {
    return FailedPrecondition(
        "{} is of kind {}, which has calls of its own to change it",
        Quoted(remove.name), S::kName);
  } else {
    return FailedPrecondition(
        "{} is of kind {}, which mixes its items together, so taking one out "
        "would harm others; a cuckoo filter can remove items, and a window "
        "forgets old ones",
        Quoted(remove.name), S::kName);
  }
}

absl::Status ReadInput(const Operation& operation, const wire::Addition& items,
                       action::Edit& edit) {
  SKETCHD_RETURN_IF_ERROR(CheckKind(operation.name, edit.spec, operation.kind));
  return VisitKind(edit.spec.kind, [&]<class S>(const auto& spec) {
    SKETCHD_RETURN_IF_ERROR(operation.malformed);
    SKETCHD_ASSIGN_OR_RETURN(
        edit.input.emplace<kKindIndex<S>>(),
        operation.verb == Operation::kAdd
            ? wire::Kind<S>::ReadInput(spec, items)
            : ReadRemoval<S>(operation, edit.spec, items.items));
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status PrepareEdit(const Batch& batch, Run run, GroupBuilder& group,
                         LastCreate& last_create, Command& command) {
  const Operation& first = run.front();
  auto [object, existing] = group.Find(first.name);
  if (!existing) SKETCHD_RETURN_IF_ERROR(wire::CheckName(first.name));
  auto& edit = command.action.emplace<action::Edit>();
  if (first.create) {
    SKETCHD_RETURN_IF_ERROR(ReadCreation(
        first, existing, group.partition().Now(), last_create, edit));
  } else if (first.expiry) {
    return InvalidArgument(
        "`expiry` goes with `create`; use Update to change it");
  } else if (existing) {
    edit.spec = *existing;
  } else {
    return NoSuchSketch(first.name);
  }
  SKETCHD_RETURN_IF_ERROR(ReadInput(first, batch.ItemsOf(run), edit));
  if (first.time)
    SKETCHD_RETURN_IF_ERROR(ReadEvent(first, group.partition().Now(), edit));
  if ((command.options = first.options) != EditOptions())
    SKETCHD_RETURN_IF_ERROR(CheckOptions(edit.spec, command.options));

  SKETCHD_ASSIGN_OR_RETURN(const uint64_t load, LoadOf(edit.spec, edit.input));
  if (load > 0 || !object)
    SKETCHD_RETURN_IF_ERROR(
        group.CoverGrowth(command, object, edit.spec, load));
  command.found = std::move(object);
  if (run.size() == 1) return absl::OkStatus();
  command.ends.reserve(run.size());
  for (uint32_t end = 0; const Operation& part : run)
    command.ends.push_back(end += part.item_count());
  return absl::OkStatus();
}

}  // namespace sketchd
