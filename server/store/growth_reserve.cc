#include "server/store/growth_reserve.h"

#include <algorithm>

#include "core/sketch/any_sketch.h"

namespace sketchd {

uint64_t OverheadOf(const SketchSpec& spec) {
  constexpr uint64_t kObjectAndEntry = 160;
  constexpr uint64_t kAllocations = 64;
  const uint64_t parts = spec.window ? 2 * spec.window->live_slices() : 1;
  return kObjectAndEntry +
         parts * VisitKind(spec.kind, []<class S>(const auto&) {
           return sizeof(S) + kAllocations;
         });
}

uint64_t GrowthReserve::bytes() const {
  const std::lock_guard lock(mutex_);
  return memory_.bytes();
}

absl::Status GrowthReserve::Expect(uint64_t load) {
  const std::lock_guard lock(mutex_);
  expected_load_ += load;
  const uint64_t held = memory_.bytes();
  const absl::Status status = memory_.Grow(std::max(Needed(), held) - held);
  if (status.ok()) {
    ++writes_;
  } else {
    expected_load_ -= load;
  }
  return status;
}

void GrowthReserve::Arrived(uint64_t load) {
  const std::lock_guard lock(mutex_);
  expected_load_ -= load;
  --writes_;
  if (memory_.bytes() == 0) return;
  memory_.Set(writes_ == 0 ? 0 : std::min(Needed(), memory_.bytes()));
}

void GrowthReserve::Update(Fill fill, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  fill_ = fill;
  sketch_bytes_ = bytes;
}

uint64_t GrowthReserve::Needed() const {
  const auto capped = [](__uint128_t value) {
    return static_cast<uint64_t>(std::min<__uint128_t>(value, UINT64_MAX));
  };
  const uint64_t load = capped(fill_.value_or(Fill()).load + expected_load_);
  if (!fill_) return BytesAt(spec_, load) + OverheadOf(spec_);
  uint64_t extra = capped(expected_load_ * fill_->extra_per_load);
  // The writes may also start a slice.
  if (spec_.window)
    extra += BytesAt(spec_, capped(expected_load_)) - BytesAt(spec_, 0);
  if (load <= fill_->limit) return extra;
  const uint64_t grown = BytesAt(spec_, load) + fill_->extra_bytes;
  return extra + std::max(grown, sketch_bytes_) - sketch_bytes_;
}

}  // namespace sketchd
