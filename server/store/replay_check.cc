#include "server/store/replay_check.h"

namespace sketchd {
namespace {

using sketchd::IsPossible;
bool IsPossible(Duration duration) { return IsPossible(Instant(duration)); }
template <class T>
bool IsPossible(const std::optional<T>& value);
bool IsPossible(const ExpiryRule& rule) {
  return IsPossible(rule.at) && IsPossible(rule.ttl) &&
         IsPossible(rule.idle_ttl);
}
template <class T>
bool IsPossible(const std::optional<T>& value) {
  return !value || IsPossible(*value);
}

// Null if the action states none.
const SketchSpec* SpecIn(const Action& action) {
  return std::visit(
      [](const auto& one) -> const SketchSpec* {
        if constexpr (requires { one.spec; }) return &one.spec;
        if constexpr (requires { one.result; })
          return one.result ? &*one.result : nullptr;
        return nullptr;
      },
      action);
}

// Checks each other field that the action has.
template <class A>
bool IsPossibleAction(const A& action) {
  if constexpr (requires { action.expiry; }) {
    if (!IsPossible(action.expiry)) return false;
  }
  if constexpr (std::same_as<A, action::Step>) {
    return IsPossible(action.from);
  } else if constexpr (std::same_as<A, action::Combine>) {
    return action.into <= action::Combine::Into::kNew;
  } else if constexpr (std::same_as<A, action::Edit>) {
    return action.input.index() == action.spec.kind.index() &&
           IsPossible(action.create) && IsPossible(action.event);
  } else if constexpr (requires { action.exported; }) {
    if (std::same_as<A, action::Merge> && action.exported.empty()) return true;
    const absl::StatusOr<AnySketch> sketch = AnySketch::Import(action.exported);
    return sketch.ok() && sketch->spec() == action.spec;
  }
  return true;
}

}  // namespace

absl::Status CheckReplayed(const State& state, const Group& group) {
  const auto is_possible = [&](const Command& command) {
    const ObjectPtr object = state.directory.Find(command.name);
    const auto* edit = std::get_if<action::Edit>(&command.action);
    const SketchSpec* spec = SpecIn(command.action);
    return (!spec || (object && object->spec() == *spec) ||
            Resolve(*spec) == absl::StatusOr<SketchSpec>(*spec)) &&
           std::visit(
               [](const auto& action) { return IsPossibleAction(action); },
               command.action) &&
           (!edit || CheckOptions(edit->spec, command.options).ok());
  };
  return IsPossible(group.time) &&
                 std::ranges::all_of(group.commands, is_possible)
             ? absl::OkStatus()
             : DataLoss("a command is impossible");
}

absl::Status CheckFits(const State& state, const Group& group) {
  for (const Command& command : group.commands) {
    const SketchSpec* spec = SpecIn(command.action);
    if (!spec) continue;
    const ObjectPtr object =
        command.found ? command.found : state.directory.Find(command.name);
    if (object && object->spec() == *spec) continue;
    if (const uint64_t bytes = BytesAt(*spec, 0); bytes > 0)
      SKETCHD_RETURN_IF_ERROR(state.resources.budget.CheckCeiling(bytes));
  }
  return absl::OkStatus();
}

}  // namespace sketchd
