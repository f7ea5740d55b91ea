#include "server/api/union_builder.h"

#include <utility>

namespace sketchd {

absl::Status UnionBuilder::Add(const AnySketch& source) {
  const SketchSpec spec = source.spec();
  SKETCHD_RETURN_IF_ERROR(
      CheckSameShape(spec, spec));  // That it can be merged.
  if (const uint64_t bytes = source.bytes(); bytes > reserved_) {
    SKETCHD_RETURN_IF_ERROR(allowance_.Reserve(
        kCopiesInTransit * (bytes - std::exchange(reserved_, bytes))));
  }
  if (!all_ && !spec.window) {
    all_ = source.Clone();
    return absl::OkStatus();
  }
  // Merging, unlike copying, brings a window to this server's time.
  if (!all_) all_ = AnySketch::Create(spec).value();
  return all_->Merge(source, now_);
}

absl::StatusOr<Action> UnionBuilder::MergeInto(const NamedObject& destination,
                                               std::string& exported) {
  SKETCHD_RETURN_IF_ERROR(
      allowance_.ReserveGrowth(destination, all_->spec(), all_->fill().load));
  exported = all_->Export();
  return action::Merge{all_->spec(), exported};
}

}  // namespace sketchd
