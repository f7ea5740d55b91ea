#include "server/api/selection.h"

#include <unordered_set>

#include "core/base/text.h"
#include "proto/wire/limits.h"
#include "proto/wire/names.h"
#include "proto/wire/spec.h"

namespace sketchd {
namespace {

absl::Status CheckCount(size_t count) {
  if (count <= wire::kMaxSketchesInUnion) return absl::OkStatus();
  return InvalidArgument("a request can combine at most {} sketches",
                         FormatCount(wire::kMaxSketchesInUnion));
}

}  // namespace

absl::StatusOr<ObjectPtr> Lookup(const Directory& directory,
                                 std::string_view name) {
  if (ObjectPtr object = directory.Find(name)) return object;
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
  return NoSuchSketch(name);
}

absl::StatusOr<std::vector<NamedObject>> Select(
    const Directory& directory,
    const google::protobuf::RepeatedPtrField<std::string>& names,
    std::string_view prefix, bool skip_missing) {
  if (names.empty() && prefix.empty()) return wire::CheckName("");
  SKETCHD_RETURN_IF_ERROR(CheckCount(names.size()));

  std::vector<NamedObject> selected;
  for (const std::string& name : names) {
    absl::StatusOr<ObjectPtr> object = Lookup(directory, name);
    if (skip_missing && absl::IsNotFound(object.status())) continue;
    SKETCHD_RETURN_IF_ERROR(object.status());
    selected.push_back({name, *std::move(object)});
  }
  if (!prefix.empty()) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(prefix));
    const auto matches =
        directory.List(prefix, "", wire::kMaxSketchesInUnion + 1);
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

v1::SketchInfo Summarize(const std::string& name, const AnySpec& spec,
                         const Stats& stats) {
  v1::SketchInfo info;
  info.set_name(name);
  *info.mutable_spec() = wire::WriteSpec(spec);
  info.set_items_added(stats.items);
  info.set_bytes(stats.bytes);
  info.set_error(stats.error);
  return info;
}

v1::SketchInfo Describe(const std::string& name, const AnySpec& spec,
                        const Stats& stats) {
  v1::SketchInfo info = Summarize(name, spec, stats);
  info.set_guarantee(Guarantee(spec));
  return info;
}

}  // namespace sketchd
