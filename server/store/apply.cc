#include "server/store/apply.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace sketchd {
namespace {

// So that other writes pass between sweeps when many sketches expire at once.
constexpr size_t kFreedBySweep = 256;

void Repeat(const RequestTable::Known& first, Command& retry, Group& group) {
  group.Hold();
  first.entry->reply.WhenSet([first, &retry, &group] {
    retry.outcomes = {first.outcome()};
    group.Release();
  });
}

// Goes through one group. It settles each command's request id and name, and
// leaves the rest as Work.
class Applier {
 public:
  Applier(State& state, Position record, Group& group)
      : state_(state),
        record_(record),
        group_(group),
        shop_{group, state.resources.workers, state.unions, state.recovering} {}

  void Run() {
    auto read = group_.reads.begin();
    for (size_t done = 0;; ++done) {
      for (; read != group_.reads.end() && read->after == done; ++read)
        Place(*read);
      if (done == group_.commands.size()) break;
      Prefetch(std::span(group_.commands).subspan(done));
      Command& command = group_.commands[done];
      const Position position = NextPosition(state_, record_);
      state_.last_position = position + command.part_count() - 1;
      Admit(command, position);
    }
    if (!together_.empty())
      StartTogether(std::move(together_), renames_, shop_);
    if (renames_) ++state_.renaming;
  }

  void operator()(const action::Create& create) {
    if (work_.object && work_.object->spec() != create.spec)
      return Finish(SpecConflict(name(), work_.object->spec(), create.spec));
    work_.object ? Report() : Change(create.spec, create.expiry);
  }

  void operator()(action::Edit& edit) {
    if (!edit.create && !work_.object) return Finish(NoSuchSketch(name()));
    const bool fits = !work_.object || work_.object->spec() == edit.spec ||
                      (work_.command->options.any_spec && !edit.event &&
                       TakeTheSameInput(work_.object->spec(), edit.spec));
    if (!fits && !edit.create) {
      return Finish(
          Aborted("{} was replaced during the write, which changed nothing; "
                  "try again",
                  Quoted(name())));
    }
    if (!fits)
      return Finish(SpecConflict(name(), work_.object->spec(), edit.spec));
    if (auto* change = std::get_if<blocklist::Change>(&edit.input))
      change->stamp = NextStamp();
    Change(edit.spec, edit.create);
  }

  void operator()(const action::Merge& merge) {
    if (!merge.exported.empty()) return Change(merge.spec);
    work_.object ? Report() : Finish(NoSuchSketch(name()));
  }

  void operator()(const action::Unite& unite) {
    if (const absl::Status found = FindSources(unite); !found.ok())
      return Finish(found);
    if (!work_.others.empty()) return Change(work_.others[0]->spec());
    work_.object ? Report() : Finish(NothingToMerge(name()));
  }

  void operator()(const action::Combine& combine) {
    if (!group_.is_atomic)
      return Finish(InvalidArgument("the group is not atomic"));
    const auto spec = SpecAfter(combine, name(), [&](std::string_view other) {
      const ObjectPtr object = Find(other);
      return object ? &object->spec() : nullptr;
    });
    if (!spec.ok()) return Finish(spec.status());
    Expiry expiry;
    for (const auto& [source, weight] : combine.sources) {
      const ObjectPtr object = Find(source);
      if (!object) continue;
      PutOffExpiry(source, *object);
      if (combine.with_expiry && work_.others.empty())
        expiry = object->expiry();
      work_.others.push_back(object);
      work_.weights.push_back(weight);
    }
    if ((work_.replaces = work_.object != nullptr)) {
      if (combine.keeps_spec_and_expiry())
        expiry = work_.object->expiry().AfterUse(state_.now);
      work_.others.push_back(work_.object);
      work_.weights.push_back(combine.into == action::Combine::Into::kAdded);
    }
    Create(*spec, expiry);
    Dispatch();
  }

  void operator()(const action::Import& import) {
    if (work_.object && !import.replace) return Finish(NameTaken(name()));
    work_.object = nullptr;
    Change(import.spec, import.expiry);
  }

  void operator()(const action::Rename& rename) {
    if (!work_.object) return Finish(NoSuchSketch(name()));
    if (!rename.replace && Find(rename.new_name))
      return Finish(NameTaken(rename.new_name));
    Free(names().Rename(name(), rename.new_name));
    Finish(absl::OkStatus());
  }

  void operator()(const action::Delete& /*deletion*/) {
    if (!work_.object) return Finish(NoSuchSketch(name()));
    work_.object = nullptr;
    Free(names().Erase(name()));
    Finish(absl::OkStatus());
  }

  void operator()(const action::Refuse& refuse) {
    // The rest of an atomic group will see the sketch, so it was not missing.
    const bool has_appeared = group_.is_atomic && work_.object &&
                              refuse.reason == NoSuchSketch(name());
    Finish(has_appeared ? Aborted("{} was created during the write, which "
                                  "changed nothing; try again",
                                  Quoted(name()))
                        : refuse.reason);
  }

  void operator()(const action::Update& update) {
    if (!work_.object) return Finish(NoSuchSketch(name()));
    names().SetExpiry(name(), Expiry::From(update.expiry, state_.now));
    Report();
  }

  void operator()(const action::UpdateIf& update) {
    if (!work_.object) return Finish(NoSuchSketch(name()));
    const Expiry next = Expiry::From(update.expiry, state_.now);
    if (!update.conditions.Allow(work_.object->expiry(), next))
      return Finish(OutOfRange("the expiry of {} does not meet `only_if`",
                               Quoted(name())));
    next.at > state_.now ? (*this)(action::Update{update.expiry})
                         : (*this)(action::Delete());
  }

  void operator()(const action::Use& /*use*/) {
    if (work_.object) PutOffExpiry(name(), *work_.object);
    Finish(absl::OkStatus());
  }

  void operator()(const action::Sweep& /*sweep*/) {
    for (size_t freed = 0; freed < kFreedBySweep; ++freed) {
      const auto name = state_.directory.FirstExpired(state_.now);
      if (!name) break;
      Free(names().Erase(*name));
    }
    Finish(absl::OkStatus());
  }

  void operator()(const action::Slide& /*slide*/) {
    if (!work_.object || !work_.object->spec().window)
      return Finish(NoSuchSketch(name()));
    Dispatch();
  }

  void operator()(const action::TakeDigest& /*digest*/) {
    // A sketch from the snapshot may be ahead of the replay.
    if (!state_.recovering) {
      group_.Hold();
      state_.digests.Start(state_.directory, record_, work_.position,
                           shop_.workers,
                           [&group = group_] { group.Release(); });
    }
    Finish(absl::OkStatus());
  }

  // SetTime has done it.
  void operator()(const action::Step& /*step*/) { Finish(absl::OkStatus()); }

 private:
  std::string_view name() const { return work_.command->name; }

  // First an object, and a few commands later the sketch that it points to.
  static void Prefetch(std::span<const Command> rest) {
    constexpr size_t kAhead = 3;
    if (rest.size() <= 2 * kAhead) return;
    if (const Object* far = rest[2 * kAhead].found.get()) PrefetchLines(far);
    if (const Object* near = rest[kAhead].found.get()) near->Prefetch();
  }

  // Carries the command out, unless it is a retry.
  void Admit(Command& command, Position position) {
    ObjectPtr found = std::move(command.found);
    RequestTable::EntryPtr request;
    if (command.request) {
      if (!command.ends.empty() && state_.requests.HasPartOf(command)) {
        command.parts = command.Split();
        for (Command& part : command.parts) Admit(part, position++);
        return;
      }
      auto known = state_.requests.Admit(position, group_.time, command);
      if (!known.ok()) return command.outcomes.push_back({known.status()});
      if (known->is_retry) return Repeat(*known, command, group_);
      request = std::move(known->entry);
    }
    work_ = {.object = Find(command.name, std::move(found)),
             .now = state_.now,
             .command = &command,
             .position = position,
             .request = std::move(request)};
    std::visit(*this, command.action);
  }

  void Place(Read& read) {
    Work work{.now = state_.now, .read = &read};
    if (Read::Selection* selection = read.selection.get()) {
      for (const std::string& name : selection->names) {
        if (const ObjectPtr object = Find(name))
          selection->found.push_back({name, object});
      }
      for (const std::string& prefix : selection->prefixes) {
        selection->is_past_the_limit = listed_ >= Read::Selection::kMostFound;
        if (selection->is_past_the_limit) break;
        const auto listed = state_.directory.List(
            prefix, "", selection->most_under_prefix, state_.now);
        listed_ += listed.size();
        selection->found.append_range(listed);
      }
      for (const NamedObject& named : selection->found)
        work.others.push_back(named.object);
    } else {
      work.object = read.object = Find(read.name, std::move(read.object));
      if (read.object) read.expiry = read.object->expiry();
    }
    Hand(std::move(work));
  }

  // `found` spares the search, unless names have changed since admission.
  ObjectPtr Find(std::string_view name, ObjectPtr found = nullptr) const {
    if (!found || state_.directory.version() != group_.directory_version)
      found = state_.directory.Find(name);
    return found && found->expiry().at > state_.now ? std::move(found)
                                                    : nullptr;
  }

  absl::Status FindSources(const action::Unite& unite) {
    if (!group_.is_atomic) return InvalidArgument("the group is not atomic");
    std::vector<NamedObject> sources;
    absl::flat_hash_set<const Object*> seen = {work_.object.get()};
    for (const std::string& source : unite.sources) {
      const ObjectPtr object = Find(source);
      if (!object && !unite.skip_missing) return NoSuchSketch(source);
      if (object && seen.insert(object.get()).second)
        sources.push_back({source, object});
    }
    for (const auto& [source, object] : sources) {
      SKETCHD_RETURN_IF_ERROR(CheckMergeable(object->spec()));
      SKETCHD_RETURN_IF_ERROR(
          work_.object
              ? CheckCombinable(name(), work_.object->spec(), source,
                                object->spec())
              : CheckCombinable(sources[0].name, sources[0].object->spec(),
                                source, object->spec()));
    }
    // It would be left behind, empty, if their union turned out too full.
    if (!work_.object && sources.size() > 1 &&
        IsFilter(sources[0].object->spec())) {
      return FailedPrecondition(
          "in an atomic batch, create {} before merging several filters into "
          "it",
          Quoted(name()));
    }
    for (const auto& [source, object] : sources) {
      PutOffExpiry(source, *object);
      work_.others.push_back(object);
    }
    return absl::OkStatus();
  }

  // The directory, for a change that readers must not see too early.
  Directory& names() {
    if (group_.is_atomic && !std::exchange(renames_, true)) ++state_.renaming;
    return state_.directory;
  }

  uint64_t NextStamp() {
    const std::chrono::microseconds now = state_.now.time_since_epoch();
    return state_.stamp = std::max<uint64_t>(state_.stamp + 1, now.count());
  }

  void PutOffExpiry(std::string_view name, const Object& object) {
    const Expiry later = object.expiry().AfterUse(state_.now);
    if (later != object.expiry()) state_.directory.SetExpiry(name, later);
  }

  // Freeing a large sketch is slow too. Its memory is back before the reply.
  void Free(ObjectPtr object) {
    if (state_.recovering || !object || object->bytes() <= kQuickBytes) return;
    group_.Hold();
    shop_.workers.Post([object = std::move(object), &group = group_]() mutable {
      object = nullptr;
      group.Release();
    });
  }

  void Finish(absl::Status status) { FinishWith({{std::move(status)}}); }

  void FinishWith(Outcomes outcomes) {
    if (work_.request) work_.request->reply.Set(outcomes);
    std::exchange(work_, {}).command->outcomes = std::move(outcomes);
  }

  // Answers with the sketch as it is.
  void Report() {
    PutOffExpiry(name(), *work_.object);
    Dispatch(/*changes=*/false);
  }

  // The sketch is created if it is missing.
  void Change(const SketchSpec& spec,
              const std::optional<ExpiryRule>& expiry = std::nullopt) {
    work_.object
        ? PutOffExpiry(name(), *work_.object)
        : Create(spec, Expiry::From(expiry.value_or(ExpiryRule()), state_.now));
    Dispatch();
  }

  void Create(const SketchSpec& spec, const Expiry& expiry) {
    work_.creates = true;
    work_.object = new Object(spec, state_.resources);
    work_.object->set_expiry(expiry);
    Free(names().Put(std::string(name()), work_.object));
  }

  void Dispatch(bool changes = true) {
    Object& object = *work_.object;
    if (work_.position <= object.last_accepted()) {
      const auto saved = state_.saved_outcomes.find(work_.position);
      const bool fits = saved != state_.saved_outcomes.end() &&
                        (saved->second.size() == 1 ||
                         saved->second.size() == work_.command->ends.size());
      return FinishWith(fits ? saved->second : Outcomes(1));
    }
    work_.expiry = object.expiry();
    if (!changes) work_.position = 0;
    if (changes && !work_.creates) {
      state_.digests.BeforeChange(work_.object);
      if (object.spec().window)
        work_.steps.assign_range(state_.steps.After(object.last_accepted()));
    }
    if (changes) object.set_last_accepted(work_.position);
    Hand(std::move(work_));
  }

  void Hand(Work&& work) {
    group_.is_atomic ? together_.push_back(std::move(work))
                     : Start(std::move(work), shop_);
  }

  State& state_;
  const Position record_;
  Group& group_;
  Workshop shop_;
  Work work_;  // For the present command.
  std::vector<Work> together_;
  bool renames_ = false;
  size_t listed_ = 0;
};

void SetTime(State& state, Position position, const Group& group) {
  const auto* asked = std::get_if<action::Step>(&group.commands[0].action);
  const std::optional<ClockStep> step =
      asked ? state.steps.Asked(position, state.now, asked->from, group.time)
            : state.steps.Implied(position, state.now, group.time);
  state.now = step ? group.time : std::max(state.now, group.time);
  if (!step) return;

  state.steps.Take(*step);
  std::vector<std::pair<std::string, Expiry>> moved;
  state.directory.ForEach(
      [&](const std::string& name, const ObjectPtr& object) {
        const Expiry after = object->expiry().AfterStep(step->from, step->to);
        if (after != object->expiry()) moved.emplace_back(name, after);
      });
  for (const auto& [name, expiry] : moved)
    state.directory.SetExpiry(name, expiry);
}

void RefuseOne(const State& state, Command& command, Group& group) {
  const auto first = state.requests.Find(command);
  first ? Repeat(*first, command, group)
        : command.outcomes.push_back({group.failure});
}

}  // namespace

void Apply(State& state, Position record, Group& group) {
  SetTime(state, NextPosition(state, record), group);
  Applier(state, record, group).Run();
}

void Refuse(const State& state, Group& group) {
  for (Command& command : group.commands) {
    if (command.request && !command.ends.empty())
      command.parts = command.Split();
    for (Command& part : command.parts) RefuseOne(state, part, group);
    if (command.parts.empty()) RefuseOne(state, command, group);
  }
}

}  // namespace sketchd
