#include "core/blocklist/filter_history.h"

#include <algorithm>
#include <utility>

namespace sketchd::blocklist {

void FilterHistory::Push(Step step) {
  prefixes_ += step.toggled.size();
  steps_.push_back(std::make_shared<const Step>(std::move(step)));
}

void FilterHistory::Record(Version from, Prefixes toggled,
                           const CompactFilter& filter) {
  constexpr size_t kMaxSteps = 1'024;
  if (from == 0) return;
  const uint64_t most =
      std::max<uint64_t>(filter.prefixes().size() / 8, 100'000);
  if (toggled.size() <= most) toggled.shrink_to_fit();
  Push({from, std::move(toggled)});
  while (steps_.size() > kMaxSteps || prefixes_ > most) {
    prefixes_ -= steps_.front()->toggled.size();
    steps_.pop_front();
  }
}

std::string FilterHistory::UpdateFrom(Version version,
                                      const CompactFilter& filter) const {
  auto step = std::ranges::find(steps_, version, &Step::from);
  if (step == steps_.end() && version != filter.version())
    return filter.Whole();

  Prefixes all;
  for (; step != steps_.end(); ++step) {
    all.insert(all.end(), (*step)->toggled.begin(), (*step)->toggled.end());
  }
  std::ranges::sort(all);
  Prefixes odd;  // Two toggles cancel.
  for (const uint64_t prefix : all) {
    !odd.empty() && odd.back() == prefix ? odd.pop_back()
                                         : odd.push_back(prefix);
  }
  PrefixSet toggled(filter.prefixes().bits());
  toggled.Toggle(odd);
  return filter.Update(version, toggled);
}

void FilterHistory::Save(Writer& writer) const {
  writer.Put(uint64_t{steps_.size()});
  for (const auto& step : steps_) writer.Put(*step);
}

FilterHistory FilterHistory::Load(uint64_t prefix_bits, Reader& reader) {
  FilterHistory history;
  reader.ForEach([&] {
    auto step = reader.Get<Step>();
    const auto fits = [&](uint64_t prefix) {
      return prefix >> prefix_bits == 0;
    };
    reader.Expect(step.from > 0 && std::ranges::all_of(step.toggled, fits),
                  "a filter's history is impossible");
    history.Push(std::move(step));
  });
  return history;
}

}  // namespace sketchd::blocklist
