#ifndef SKETCHD_CORE_BLOCKLIST_FILTER_HISTORY_H_
#define SKETCHD_CORE_BLOCKLIST_FILTER_HISTORY_H_

#include <deque>
#include <memory>
#include <string>

#include "core/blocklist/compact_filter.h"

namespace sketchd::blocklist {

// A filter's latest changes, from which its copies can catch up. It keeps up to
// 1,024 of them, while they are well under the size of the filter. Cheap to
// copy.
class FilterHistory {
 public:
  // `filter` was at version `from` before these prefixes were toggled.
  void Record(Version from, Prefixes toggled, const CompactFilter& filter);

  // The update that brings a copy at `version` to `filter`: a delta if the
  // changes since then are known, or else all of it.
  std::string UpdateFrom(Version version, const CompactFilter& filter) const;

  uint64_t bytes() const { return prefixes_ * sizeof(uint64_t); }

  void Save(Writer& writer) const;
  static FilterHistory Load(uint64_t prefix_bits, Reader& reader);

 private:
  struct Step {
    Version from = 0;
    Prefixes toggled;
  };

  void Push(Step step);

  std::deque<std::shared_ptr<const Step>> steps_;
  uint64_t prefixes_ = 0;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_FILTER_HISTORY_H_
