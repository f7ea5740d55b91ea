#include "core/blocklist/filter_history.h"

#include <algorithm>
#include <utility>

namespace sketchd::blocklist {

void FilterHistory::Push(Step step) {
  toggles_ += step.toggles.size();
  steps_.push_back(std::make_shared<const Step>(std::move(step)));
}

void FilterHistory::Record(Version from, Toggles toggles, uint64_t size) {
  constexpr size_t kMaxSteps = 1'024;
  if (from == 0) return;
  const uint64_t most = std::max<uint64_t>(size / 8, 100'000);
  if (toggles.size() <= most) toggles.shrink_to_fit();
  Push({from, std::move(toggles)});
  while (steps_.size() > kMaxSteps || toggles_ > most) {
    toggles_ -= steps_.front()->toggles.size();
    steps_.pop_front();
  }
}

std::optional<Toggles> FilterHistory::TogglesSince(Version version) const {
  auto step = std::ranges::find(steps_, version, &Step::from);
  if (step == steps_.end()) return std::nullopt;

  Toggles all;
  for (; step != steps_.end(); ++step) {
    all.insert(all.end(), (*step)->toggles.begin(), (*step)->toggles.end());
  }
  std::ranges::sort(all);
  Toggles odd;  // Two toggles cancel.
  for (const uint64_t toggle : all) {
    !odd.empty() && odd.back() == toggle ? odd.pop_back()
                                         : odd.push_back(toggle);
  }
  return odd;
}

void FilterHistory::Save(Writer& writer) const {
  writer.Put(uint64_t{steps_.size()});
  for (const auto& step : steps_) writer.Put(*step);
}

FilterHistory FilterHistory::Load(uint64_t prefix_bits, Reader& reader) {
  FilterHistory history;
  reader.ForEach([&] {
    auto step = reader.Get<Step>();
    const auto fits = [&](uint64_t toggle) {
      return toggle >> prefix_bits == 0 || toggle >= RangeFilter::kEdgeBit;
    };
    reader.Expect(step.from > 0 && std::ranges::all_of(step.toggles, fits),
                  "a filter's history is impossible");
    history.Push(std::move(step));
  });
  return history;
}

}  // namespace sketchd::blocklist
