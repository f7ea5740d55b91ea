#include "server/store/kept_unions.h"

#include <utility>

namespace sketchd {

absl::Status AddToUnion(std::optional<AnySketch>& all, const AnySketch& source,
                        Instant now) {
  const SketchSpec spec = source.spec();
  SKETCHD_RETURN_IF_ERROR(CheckMergeable(spec));
  if (!all && !spec.window) {
    all = source.Clone();
    return absl::OkStatus();
  }
  // Merging, unlike copying, checks a window against this server's time.
  if (!all) all = AnySketch::Create(spec).value();
  return all->Merge(source, now);
}

absl::StatusOr<AnySketch> KeptUnions::At(
    Position position, absl::FunctionRef<absl::StatusOr<AnySketch>()> unite) {
  if (const std::lock_guard lock(mutex_); kept_.contains(position)) {
    SKETCHD_RETURN_IF_ERROR(kept_[position].status);
    return AnySketch::Import(kept_[position].exported);
  }
  absl::StatusOr<AnySketch> all = unite();
  if (is_keeping_) {
    Kept kept{all.status(), all.ok() ? all->Export() : ""};
    const std::lock_guard lock(mutex_);
    memory_.Set(memory_.bytes() + kept.exported.size());
    kept_[position] = std::move(kept);
  }
  return all;
}

void KeptUnions::Reset(bool is_keeping) {
  const std::lock_guard lock(mutex_);
  is_keeping_ = is_keeping;
  kept_.clear();
  memory_.Set(0);
}

void KeptUnions::Save(Writer& writer) {
  std::unique_lock lock(mutex_);
  is_keeping_ = false;
  const std::map<Position, Kept> all = std::exchange(kept_, {});
  lock.unlock();
  writer.Put(uint64_t{all.size()});
  for (const auto& [position, kept] : all) {
    writer.Put(position);
    writer.Put(kept);
  }
}

void KeptUnions::Load(Reader& reader) {
  reader.ForEach([&] {
    const auto position = reader.Get<Position>();
    reader.Get(kept_[position]);
  });
}

}  // namespace sketchd
