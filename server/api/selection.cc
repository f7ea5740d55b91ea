#include "server/api/selection.h"

#include <unordered_set>

#include "core/base/text.h"
#include "proto/wire/limits.h"
#include "proto/wire/names.h"
#include "proto/wire/spec.h"
#include "proto/wire/time.h"

namespace sketchd {
namespace {

absl::Status CheckCount(size_t count) {
  if (count <= wire::kMaxSketchesInUnion) return absl::OkStatus();
  return InvalidArgument("a request can combine at most {} sketches",
                         FormatCount(wire::kMaxSketchesInUnion));
}

v1::SketchInfo WriteInfo(const std::string& name, const SketchSpec& spec,
                         const Stats& stats, const Expiry& expiry) {
  v1::SketchInfo info;
  info.set_name(name);
  *info.mutable_spec() = wire::WriteSpec(spec);
  info.set_items_added(stats.items);
  info.set_bytes(stats.bytes);
  info.set_error(stats.error);
  if (!expiry.never())
    *info.mutable_expires_at() = wire::WriteInstant(expiry.at);
  if (expiry.idle_ttl > Duration())
    *info.mutable_idle_ttl() = wire::WriteDuration(expiry.idle_ttl);
  return info;
}

}  // namespace

absl::StatusOr<ObjectPtr> Lookup(const Partition& partition,
                                 std::string_view name) {
  if (ObjectPtr object = partition.Find(name)) return object;
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
  return NoSuchSketch(name);
}

absl::StatusOr<ObjectPtr> LookupBlocklist(const Partition& partition,
                                          std::string_view name) {
  const absl::StatusOr<ObjectPtr> object = Lookup(partition, name);
  if (absl::IsNotFound(object.status()))
    return NotFound("there is no blocklist named {:?}", name);
  if (!object.ok() ||
      std::holds_alternative<BlocklistSpec>((*object)->spec().kind))
    return object;
  return FailedPrecondition("{:?} is of kind {}, not a blocklist", name,
                            KindName((*object)->spec()));
}

absl::StatusOr<std::vector<NamedObject>> Select(
    const Partition& partition,
    const google::protobuf::RepeatedPtrField<std::string>& names,
    std::string_view prefix, bool skip_missing) {
  if (names.empty() && prefix.empty()) return wire::CheckName("");
  SKETCHD_RETURN_IF_ERROR(CheckCount(names.size()));

  std::vector<NamedObject> selected;
  for (const std::string& name : names) {
    absl::StatusOr<ObjectPtr> object = Lookup(partition, name);
    if (skip_missing && absl::IsNotFound(object.status())) continue;
    SKETCHD_RETURN_IF_ERROR(object.status());
    selected.push_back({name, *std::move(object)});
  }
  if (!prefix.empty()) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(prefix));
    const auto matches =
        partition.List(prefix, "", wire::kMaxSketchesInUnion + 1);
    if (matches.empty() && !skip_missing) {
      return NotFound("no sketch's name starts with {:?}", prefix);
    }
    selected.insert(selected.end(), matches.begin(), matches.end());
  }
  if (selected.size() <= 1) return selected;

  std::unordered_set<const Object*> seen;
  std::erase_if(selected, [&](const NamedObject& named) {
    return !seen.insert(named.object.get()).second;
  });
  SKETCHD_RETURN_IF_ERROR(CheckCount(selected.size()));
  for (const NamedObject& other : selected) {
    SKETCHD_RETURN_IF_ERROR(CheckCombinable(selected.front(), other));
  }
  return selected;
}

absl::Status CheckCombinable(const NamedObject& a, const NamedObject& b) {
  const absl::Status same = CheckSameShape(a.object->spec(), b.object->spec());
  if (same.ok()) return same;
  return Annotate(same,
                  fmt::format("cannot combine {:?} and {:?}", a.name, b.name));
}

absl::Status HasNoWindow(std::string_view name) {
  return FailedPrecondition(
      "{:?} has no window, so it knows nothing of time; create it with one",
      name);
}

v1::SketchInfo Summarize(const NamedObject& sketch, Instant now) {
  const Object& object = *sketch.object;
  const Object::View view = object.Read();
  v1::SketchInfo info =
      WriteInfo(sketch.name, object.spec(), view->stats(now), object.expiry());
  if (IsFilter(object.spec())) {
    const Fill fill = view->fill();
    info.mutable_fill()->set_distinct_items(fill.load);
    info.mutable_fill()->set_capacity(fill.limit);
  }
  return info;
}

v1::SketchInfo Describe(const std::string& name, const Result& result) {
  v1::SketchInfo info =
      WriteInfo(name, result.spec, result.stats, result.expiry);
  info.set_guarantee(Guarantee(result.spec));
  return info;
}

}  // namespace sketchd
