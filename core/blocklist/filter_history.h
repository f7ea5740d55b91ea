#ifndef SKETCHD_CORE_BLOCKLIST_FILTER_HISTORY_H_
#define SKETCHD_CORE_BLOCKLIST_FILTER_HISTORY_H_

#include <deque>
#include <memory>
#include <optional>

#include "core/blocklist/compact_filter.h"

namespace sketchd::blocklist {

// A filter's latest changes, from which its copies can catch up. It keeps up to
// 1,024 of them, while they are well under the size of the filter. Cheap to
// copy.
class FilterHistory {
 public:
  // The filter was at version `from` before these toggles, and now has `size`
  // prefixes and edges.
  void Record(Version from, Toggles toggles, uint64_t size);

  // What has changed since an earlier version, if that is known.
  std::optional<Toggles> TogglesSince(Version version) const;

  uint64_t bytes() const { return toggles_ * sizeof(uint64_t); }

  void Save(Writer& writer) const;
  static FilterHistory Load(uint64_t prefix_bits, Reader& reader);

 private:
  struct Step {
    Version from = 0;
    Toggles toggles;
  };

  void Push(Step step);

  std::deque<std::shared_ptr<const Step>> steps_;
  uint64_t toggles_ = 0;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_FILTER_HISTORY_H_
