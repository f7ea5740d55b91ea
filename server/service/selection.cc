#include "server/service/selection.h"

#include <format>
#include <unordered_set>

#include "core/base/text.h"
#include "proto/wire/limits.h"
#include "proto/wire/names.h"
#include "proto/wire/spec.h"
#include "proto/wire/time.h"

namespace sketchd {
namespace {

v1::SketchInfo WriteInfo(std::string_view name, const SketchSpec& spec,
                         const Stats& stats, const Expiry& expiry) {
  v1::SketchInfo info;
  info.set_name(std::string(name));
  *info.mutable_spec() = wire::WriteSpec(spec);
  info.set_items_added(stats.items);
  info.set_bytes(stats.bytes);
  info.set_error(stats.error);
  WriteExpiry(expiry, info);
  return info;
}

}  // namespace

absl::Status CheckReadable(const Partition& partition, std::string_view name,
                           const ObjectPtr& object) {
  if (!object) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
    return NoSuchSketch(name);
  }
  if (!partition.IsBehindTheClock(*object)) return absl::OkStatus();
  return Unavailable("{} is following a step of the clock; try again",
                     Quoted(name));
}

absl::StatusOr<ObjectPtr> Lookup(const Partition& partition,
                                 std::string_view name) {
  ObjectPtr object = partition.Find(name);
  if (object) object->AwaitUnbarred();
  SKETCHD_RETURN_IF_ERROR(CheckReadable(partition, name, object));
  return object;
}

absl::StatusOr<ObjectPtr> LookupBlocklist(const Partition& partition,
                                          std::string_view name) {
  const absl::StatusOr<ObjectPtr> object = Lookup(partition, name);
  if (absl::IsNotFound(object.status()))
    return NotFound("there is no blocklist named {}", Quoted(name));
  if (!object.ok() ||
      std::holds_alternative<BlocklistSpec>((*object)->spec().kind))
    return object;
  return FailedPrecondition("{} is of kind {}, not a blocklist", Quoted(name),
                            KindName((*object)->spec()));
}

absl::StatusOr<ObjectPtr> LocalFinder::Find(const std::string& name,
                                            bool is_use) {
  if (!may_wait_) {
    ObjectPtr object = partition_.Find(name);
    SKETCHD_RETURN_IF_ERROR(CheckReadable(partition_, name, object));
    // It may yet get what a sketch that has lost its name had.
    if (object->is_barred()) return WasMoved(name);
    return object;
  }
  SKETCHD_ASSIGN_OR_RETURN(ObjectPtr object, Lookup(partition_, name));
  if (is_use) partition_.NoteUse(name, object);
  return object;
}

absl::StatusOr<std::vector<std::string>> LocalFinder::NamesUnder(
    const std::string& prefix, size_t limit) {
  std::vector<std::string> names;
  for (NamedObject& named : partition_.List(prefix, "", limit))
    names.push_back(std::move(named.name));
  return names;
}

bool LocalFinder::IsUpToDate(absl::FunctionRef<bool(Finder&)> finds_the_same) {
  LocalFinder impatient(partition_);
  impatient.may_wait_ = false;
  return std::exchange(renaming_, impatient.renaming_) == impatient.renaming_ ||
         partition_.BetweenGroups([&] { return finds_the_same(impatient); });
}

HeldFinder::HeldFinder(Partition& partition, std::span<const NamedObject> held,
                       Instant now)
    : partition_(partition), now_(now) {
  for (const auto& [name, object] : held) held_.emplace(name, object);
}

absl::StatusOr<ObjectPtr> HeldFinder::Find(const std::string& name,
                                           bool is_use) {
  const ObjectPtr object = held_.contains(name) ? held_[name] : nullptr;
  SKETCHD_RETURN_IF_ERROR(CheckReadable(partition_, name, object));
  if (is_use) partition_.NoteUse(name, object);
  return object;
}

absl::StatusOr<std::vector<std::string>> HeldFinder::NamesUnder(
    const std::string& prefix, size_t /*limit*/) {
  std::vector<std::string> names;
  for (auto next = held_.lower_bound(prefix);
       next != held_.end() && next->first.starts_with(prefix); ++next)
    names.push_back(next->first);
  return names;
}

absl::Status CheckUnionSize(size_t sketches) {
  if (sketches <= wire::kMaxSketchesInUnion) return absl::OkStatus();
  return InvalidArgument("a request can combine at most {} sketches",
                         FormatCount(wire::kMaxSketchesInUnion));
}

absl::StatusOr<std::vector<NamedObject>> Select(Finder& finder,
                                                const Selector& selector) {
  const auto& [names, prefix, skip_missing, is_use, kind] = selector;
  if (names.empty() && prefix.empty()) return wire::CheckName("");
  SKETCHD_RETURN_IF_ERROR(CheckUnionSize(names.size()));
  std::vector<NamedObject> selected;
  std::unordered_set<std::string_view> named;
  const auto take = [&](const std::string& name, bool may_be_missing) {
    // Each time that one is found on another server, it is a new copy.
    if ((selector.names.size() > 1 || !selector.prefix.empty()) &&
        !named.insert(name).second)
      return absl::OkStatus();
    absl::StatusOr<ObjectPtr> object = finder.Find(name, selector.is_use);
    if (object.ok()) {
      SKETCHD_RETURN_IF_ERROR(
          CheckKind(name, (*object)->spec(), selector.kind));
      selected.push_back({name, *object});
    }
    return may_be_missing && absl::IsNotFound(object.status())
               ? absl::OkStatus()
               : object.status();
  };
  for (const std::string& name : names)
    SKETCHD_RETURN_IF_ERROR(take(name, skip_missing));
  if (!prefix.empty()) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(prefix));
    SKETCHD_ASSIGN_OR_RETURN(
        const auto matches,
        finder.NamesUnder(prefix, wire::kMaxSketchesInUnion + 1));
    SKETCHD_RETURN_IF_ERROR(CheckUnionSize(matches.size()));
    if (matches.empty() && !skip_missing)
      return NotFound("no sketch's name starts with {}", Quoted(prefix));
    for (const std::string& name : matches)
      SKETCHD_RETURN_IF_ERROR(take(name, /*may_be_missing=*/true));
  }
  if (selected.size() <= 1) return selected;

  std::unordered_set<const Object*> seen;
  std::erase_if(selected, [&](const NamedObject& one) {
    return !seen.insert(one.object.get()).second;
  });
  SKETCHD_RETURN_IF_ERROR(CheckUnionSize(selected.size()));
  return selected;
}

absl::Status CheckCombinable(std::span<const NamedObject> sketches) {
  if (sketches.size() <= 1) return absl::OkStatus();
  for (const NamedObject& other : sketches)
    SKETCHD_RETURN_IF_ERROR(CheckCombinable(sketches.front(), other));
  return absl::OkStatus();
}

absl::Status WasMoved(std::string_view name) {
  return Unavailable(
      "{} was renamed or deleted while it was being read; try again",
      Quoted(name));
}

absl::Status HasNoWindow(std::string_view name) {
  return FailedPrecondition(
      "{} has no window, so it knows nothing of time; create it with one",
      Quoted(name));
}

v1::SketchInfo Summarize(const NamedObject& named, const AnySketch& sketch,
                         Instant now) {
  const Object& object = *named.object;
  v1::SketchInfo info =
      WriteInfo(named.name, object.spec(), sketch.stats(now), object.expiry());
  if (IsFilter(object.spec())) {
    const Fill fill = sketch.fill();
    info.mutable_fill()->set_distinct_items(fill.load);
    info.mutable_fill()->set_capacity(fill.limit);
  }
  return info;
}

void WriteExpiry(const Expiry& expiry, v1::SketchInfo& info) {
  info.clear_expires_at();
  info.clear_idle_ttl();
  if (!expiry.never())
    *info.mutable_expires_at() = wire::WriteInstant(expiry.at);
  if (expiry.idle_ttl > Duration())
    *info.mutable_idle_ttl() = wire::WriteDuration(expiry.idle_ttl);
}

void Explain(const SketchSpec& spec, v1::SketchInfo& info) {
  info.set_guarantee(Guarantee(spec));
  for (const std::string& question : wire::QuestionsOf(spec))
    info.add_questions(question);
}

v1::SketchInfo Describe(std::string_view name, const Result& result) {
  v1::SketchInfo info =
      WriteInfo(name, result.spec, result.stats, result.expiry);
  Explain(result.spec, info);
  return info;
}

}  // namespace sketchd
