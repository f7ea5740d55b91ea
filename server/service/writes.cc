#include "server/service/writes.h"

#include <utility>

#include "core/base/text.h"
#include "proto/wire/names.h"
#include "proto/wire/spec.h"
#include "proto/wire/time.h"
#include "server/service/selection.h"

namespace sketchd {
namespace {

// Sets what callers cannot choose. A sketch from an earlier version keeps its
// ways, and creating it again still succeeds.
void SetWaysOfWorking(SketchSpec& spec, const SketchSpec* existing) {
  if (auto* index = std::get_if<LshSpec>(&spec.kind)) {
    const auto* old =
        existing ? std::get_if<LshSpec>(&existing->kind) : nullptr;
    index->normalizes_text = old == nullptr || old->normalizes_text;
  }
  if (spec.window && existing && existing->window)
    spec.window->pools_max_bytes = existing->window->pools_max_bytes;
}

absl::Status PrepareCreate(const v1::CreateRequest& request,
                           GroupBuilder& group, Command& command) {
  const GroupBuilder::Sighting existing = group.Find(request.name());
  auto& create = command.action.emplace<action::Create>();
  SKETCHD_ASSIGN_OR_RETURN(
      create.spec, SpecToCreate(request.name(), request.spec(), existing.spec));
  SKETCHD_ASSIGN_OR_RETURN(
      create.expiry, ReadExpiry(request.expiry(), group.partition().Now()));
  if (existing.spec) return absl::OkStatus();
  return group.lease()
      .CoverGrowth(request.name(), nullptr, create.spec, 0)
      .status();
}

absl::Status PrepareUpdate(const v1::UpdateRequest& request, Instant now,
                           Command& command) {
  if (!request.has_expiry()) {
    return InvalidArgument(
        "the update has no `expiry`; an empty one means never");
  }
  SKETCHD_ASSIGN_OR_RETURN(
      const ExpiryRule expiry,
      ReadExpiry(request.expiry(),
                 request.delete_if_past() ? Instant::min() : now));
  const v1::ExpiryConditions& only_if = request.only_if();
  if (request.has_only_if() || request.delete_if_past()) {
    command.action =
        action::UpdateIf{expiry,
                         {only_if.has_none(), only_if.has_one(),
                          only_if.is_later(), only_if.is_sooner()}};
  } else {
    command.action = action::Update{expiry};
  }
  return absl::OkStatus();
}

v1::OperationResult ResultOf(const Operation& operation,
                             const Outcome& outcome) {
  v1::OperationResult message;
  const auto describe = [&]<class Response>(Response& response) {
    if (!outcome.result) return;
    *response.mutable_sketch() = Describe(operation.name, *outcome.result);
    if constexpr (requires { response.created(); })
      response.set_created(outcome.result->created);
  };
  if (operation.method == v1::Operation::kCreate)
    describe(*message.mutable_create());
  if (operation.method == v1::Operation::kUpdate)
    describe(*message.mutable_update());
  if (operation.method == v1::Operation::kMerge)
    describe(*message.mutable_merge());
  return message;
}

}  // namespace

absl::Status PrepareWrite(const v1::Operation& operation, GroupBuilder& group,
                          Command& command) {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(command.name));
  if (operation.has_create())
    return PrepareCreate(operation.create(), group, command);
  if (operation.has_update())
    return PrepareUpdate(operation.update(), group.partition().Now(), command);
  if (operation.has_merge())
    return PrepareMerge(operation.merge(), group, command);
  if (operation.has_delete_()) {
    command.action = action::Delete();
    return absl::OkStatus();
  }
  const v1::RenameRequest& rename = operation.rename();
  command.action = action::Rename{rename.new_name(), rename.replace()};
  return wire::CheckName(rename.new_name());
}

void AnswerWrite(const Operation& operation, const Share& share,
                 Answer& answer) {
  const Outcome& outcome = share.outcome;
  answer.status = outcome.status;
  if (!operation.is_edit()) {
    answer.message =
        std::make_unique<v1::OperationResult>(ResultOf(operation, outcome));
  } else if (outcome.result) {
    const std::span<const uint8_t> flags = share.flags();
    answer.flags.assign(flags.data(), flags.data() + flags.size());
    answer.error = outcome.result->stats.error;
    answer.created = share.created();
    answer.is_late = !outcome.result->receipt;
    if (operation.options.report) share.CopyReportTo(answer.report);
  }
}

absl::StatusOr<SketchSpec> SpecToCreate(std::string_view name,
                                        const v1::Spec& message,
                                        const SketchSpec* existing) {
  SKETCHD_ASSIGN_OR_RETURN(SketchSpec spec, wire::ReadSpec(message));
  SetWaysOfWorking(spec, existing);
  SKETCHD_ASSIGN_OR_RETURN(spec, Resolve(spec));
  if (existing && *existing != spec) return SpecConflict(name, *existing, spec);
  return spec;
}

absl::StatusOr<ExpiryRule> ReadExpiry(const v1::Expiry& message, Instant now) {
  ExpiryRule rule;
  if (message.has_ttl()) {
    SKETCHD_ASSIGN_OR_RETURN(rule.ttl,
                             wire::ReadDuration("ttl", message.ttl()));
  } else if (message.has_idle_ttl()) {
    SKETCHD_ASSIGN_OR_RETURN(
        rule.idle_ttl, wire::ReadDuration("idle_ttl", message.idle_ttl()));
  } else if (message.has_at()) {
    SKETCHD_ASSIGN_OR_RETURN(rule.at,
                             wire::ReadInstant("expiry", message.at()));
    if (*rule.at <= now) {
      return OutOfRange("the expiry {} has passed, since it is {}",
                        FormatInstant(*rule.at), FormatInstant(now));
    }
  }
  return rule;
}

}  // namespace sketchd
