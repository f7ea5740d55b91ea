#include "server/service/group_builder.h"

#include <utility>

#include "proto/wire/limits.h"

namespace sketchd {

absl::Status CheckRequestId(const std::optional<RequestId>& id, size_t writes) {
  if (!id) return absl::OkStatus();
  if (id->client.empty() || id->client.size() > wire::kMaxClientIdBytes) {
    return InvalidArgument("request_id.client must have 1 to {} bytes",
                           wire::kMaxClientIdBytes);
  }
  if (id->sequence <= id->confirmed) {
    return InvalidArgument(
        "request_id.sequence must be at least 1, and above `confirmed`");
  }
  if (id->index + writes > wire::kMaxOperations) {
    return InvalidArgument(
        "request_id.index must be under {} for every operation",
        wire::kMaxOperations);
  }
  return absl::OkStatus();
}

GroupBuilder::GroupBuilder(Partition& partition, MemoryBudget& budget,
                           bool is_atomic)
    : partition_(partition), lease_(budget) {
  group_.is_atomic = is_atomic;
  group_.directory_version = partition.directory_version();
}

bool GroupBuilder::is_full() const {
  constexpr uint64_t kEnoughItems = 250'000;
  return !group_.is_atomic && items_ >= kEnoughItems;
}

GroupBuilder::Sighting GroupBuilder::Find(std::string_view name) const {
  if (const auto found = foreseen_.find(name); found != foreseen_.end()) {
    const auto& [object, spec, expiry] = found->second;
    return {object, spec ? &*spec : nullptr};
  }
  ObjectPtr object = partition_.Find(name);
  const SketchSpec* spec = object ? &object->spec() : nullptr;
  return {std::move(object), spec};
}

absl::StatusOr<SketchSpec> GroupBuilder::SpecAfter(
    const action::Combine& combine, std::string_view destination) const {
  std::vector<ObjectPtr> found;  // They keep their specs alive.
  return sketchd::SpecAfter(combine, destination, [&](std::string_view name) {
    Sighting sighting = Find(name);
    found.push_back(std::move(sighting.object));
    return sighting.spec;
  });
}

GroupBuilder::Size GroupBuilder::MostOf(std::string_view name) const {
  const auto [object, spec] = Find(name);
  const auto growth = growth_.find(name);
  Size size = growth == growth_.end() ? Size() : growth->second;
  if (object && object->last_applied() > 0)
    AddSaturating(size.load, object->fill().load);
  size.bytes =
      std::max({size.bytes, BytesAt(*spec, 0), object ? object->bytes() : 0});
  return size;
}

void GroupBuilder::Foresee(std::string_view name, Size size) {
  Size& growth = growth_[std::string(name)];
  AddSaturating(growth.load, size.load);
  growth.bytes = std::max(growth.bytes, size.bytes);
}

absl::Status GroupBuilder::CoverGrowth(Command& command,
                                       const ObjectPtr& object,
                                       const SketchSpec& spec, uint64_t load) {
  SKETCHD_ASSIGN_OR_RETURN(
      command.growth_bytes,
      lease_.CoverGrowth(command.name, object, spec, load));
  if (group_.is_atomic)
    Foresee(command.name,
            {load, command.growth_bytes + (object ? object->bytes() : 0)});
  return absl::OkStatus();
}

void GroupBuilder::Reserve(size_t commands) {
  group_.commands.reserve(commands);
  tags_.reserve(commands);
}

void GroupBuilder::Add(Command&& command, size_t tag) {
  const auto* edit = std::get_if<action::Edit>(&command.action);
  if (edit) items_ += CountOf(edit->input);
  if (!edit || !command.found) ForeseeNames(command);
  // It may be another name's, if a rename was foreseen that then fails.
  if (foreseen_.contains(command.name)) command.found = nullptr;
  group_.commands.push_back(std::move(command));
  tags_.push_back(tag);
}

void GroupBuilder::Add(Read read) {
  read.after = group_.commands.size();
  group_.reads.push_back(std::move(read));
}

const SketchSpec* GroupBuilder::SpecOfUnion(const action::Unite& unite) const {
  const SketchSpec* first = nullptr;
  const std::string* first_name = nullptr;
  for (const std::string& source : unite.sources) {
    const SketchSpec* spec = Find(source).spec;
    if (!spec && unite.skip_missing) continue;
    if (!first) first = spec, first_name = &source;
    if (!spec || !CheckSameShape(*first, *spec).ok() ||
        (IsFilter(*spec) && source != *first_name))
      return nullptr;
  }
  return first;
}

Expiry GroupBuilder::ExpiryOf(std::string_view name) const {
  if (const auto found = foreseen_.find(name); found != foreseen_.end())
    return found->second.expiry;
  const ObjectPtr object = partition_.Find(name);
  return object ? object->expiry() : Expiry();
}

void GroupBuilder::ForeseeNames(const Command& command) {
  const auto foresee = [&](Foreseen next) {
    foreseen_[std::string(command.name)] = std::move(next);
  };
  const auto created_with = [&](const SketchSpec* spec,
                                const ExpiryRule& rule) {
    if (spec && !Find(command.name).spec)
      foresee({nullptr, *spec, Expiry::From(rule, partition_.Now())});
  };
  const auto updated_with = [&](const ExpiryRule& rule,
                                const ExpiryConditions& conditions) {
    const Sighting present = Find(command.name);
    const Instant now = partition_.Now();
    const Expiry next = Expiry::From(rule, now);
    if (present.spec && conditions.Allow(ExpiryOf(command.name), next))
      foresee(next.at > now ? Foreseen{present.object, *present.spec, next}
                            : Foreseen());
  };
  const Action& action = command.action;
  if (const auto* create = std::get_if<action::Create>(&action)) {
    created_with(&create->spec, create->expiry);
  } else if (const auto* edit = std::get_if<action::Edit>(&action)) {
    if (edit->create) created_with(&edit->spec, *edit->create);
  } else if (const auto* unite = std::get_if<action::Unite>(&action)) {
    created_with(SpecOfUnion(*unite), {});
  } else if (const auto* update = std::get_if<action::Update>(&action)) {
    updated_with(update->expiry, {});
  } else if (const auto* update_if = std::get_if<action::UpdateIf>(&action)) {
    updated_with(update_if->expiry, update_if->conditions);
  } else if (const auto* combine = std::get_if<action::Combine>(&action)) {
    const auto spec = SpecAfter(*combine, command.name);
    Expiry expiry =
        combine->keeps_spec_and_expiry() ? ExpiryOf(command.name) : Expiry();
    if (combine->with_expiry && !combine->sources.empty())
      expiry = ExpiryOf(combine->sources[0].name);
    if (spec.ok()) foresee({nullptr, *spec, expiry});
  } else if (std::holds_alternative<action::Delete>(action)) {
    foresee({});
  } else if (const auto* rename = std::get_if<action::Rename>(&action)) {
    const Sighting from = Find(command.name);
    if (!from.spec || (!rename->replace && Find(rename->new_name).spec)) return;
    growth_[rename->new_name] =
        std::exchange(growth_[std::string(command.name)], {});
    Foreseen moved{from.object, *from.spec, ExpiryOf(command.name)};
    foresee({});
    foreseen_[rename->new_name] = std::move(moved);
  }
}

Task GroupBuilder::Refuse(Command command, size_t tag, absl::Status refusal,
                          std::optional<Outcome>& outcome) {
  if (group_.commands.empty()) lease_.Clear();
  // UNAVAILABLE asks for a retry, so it must not be kept. An atomic group
  // checks at its place that a sketch is still missing.
  const bool may_appear =
      group_.is_atomic && refusal == NoSuchSketch(command.name);
  if ((!command.request && !may_appear) || absl::IsUnavailable(refusal)) {
    outcome = {refusal};
    co_return absl::OkStatus();
  }
  // A first try may have been applied before the sketch went away or memory ran
  // out.
  command.action = action::Refuse{refusal};
  if (!absl::IsInvalidArgument(refusal)) {
    Add(std::move(command), tag);
    co_return absl::OkStatus();
  }
  // A bad request can have been applied only if the sketch was then replaced,
  // which this replica has seen.
  const Sighting now = Find(command.name);
  Group alone;
  alone.failure = refusal;
  alone.commands.push_back(std::move(command));
  const absl::Status asked = co_await Until([&](Done done) {
    alone.done = [done = std::move(done)]() mutable { done({}); };
    partition_.Refuse(alone);
  });
  const Outcome& first = alone.commands[0].outcomes[0];
  const bool is_same_sketch =
      now.spec && first.result && first.result->spec == *now.spec;
  outcome = is_same_sketch ? Outcome{refusal} : first;
  co_return asked;
}

void GroupBuilder::Submit(Job done) {
  // Reads alone need a command, to have a place in the log.
  if (group_.commands.empty()) {
    group_.commands.push_back({.action = action::Use()});
    tags_.push_back(kNoTag);
  }
  // Or a sketch that the group deletes would outlive it.
  for (auto& [name, foreseen] : foreseen_) foreseen.object = nullptr;
  group_.done = std::move(done);
  partition_.Submit(group_);
}

}  // namespace sketchd
