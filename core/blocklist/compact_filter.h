// What a backend keeps of a blocklist to clear URLs by itself.
//
// Guarantee: it flags every URL that the list blocks. It flags another with a
//   chance of its keys (4 to 6 in most URLs) times the rules over
//   2^prefix_bits.
// Layout: the set of the prefixes of the rules' keys, and the edges of the
//   ranges. An update is the prefixes and edges to toggle, so a whole filter is
//   an update to an empty one.

#ifndef SKETCHD_CORE_BLOCKLIST_COMPACT_FILTER_H_
#define SKETCHD_CORE_BLOCKLIST_COMPACT_FILTER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/blocklist/prefix_set.h"
#include "core/blocklist/range_filter.h"
#include "core/blocklist/rule.h"
#include "core/sketch/pipeline.h"

namespace sketchd::blocklist {

// Rises with each change to a list. 0 is a list that has never had a rule.
using Version = uint64_t;

// Rises when the way from a URL to its keys changes, so that a copy that has an
// older one is refused.
inline constexpr uint32_t kKeyScheme = 3;

// Prefixes in rising order, and then edges.
using Toggles = std::vector<uint64_t>;

struct Screened {
  bool is_flagged() const { return !hits.empty() || is_in_range; }

  Url url;
  bool valid = false;
  Hashes keys;  // Narrowest first, and then those of patterns.
  Hashes hits;  // Those of them that the filter has.
  bool is_in_range = false;
};

// Cheap to copy.
class CompactFilter {
 public:
  explicit CompactFilter(uint64_t prefix_bits = 40) : prefixes_(prefix_bits) {}

  Version version() const { return version_; }
  const PrefixSet& prefixes() const { return prefixes_; }
  const RangeFilter& ranges() const { return ranges_; }
  // The oldest key scheme with which a copy flags all that this one does.
  uint32_t least_key_scheme() const { return ranges_.empty() ? 2 : 3; }

  // Calls `visit(i, const Screened&)` for each URL in order.
  void Screen(Items urls, auto visit) const {
    constexpr size_t kAhead = 4;
    std::array<Screened, kAhead> ring;
    Pipeline<kAhead>(
        urls.size(), [&](size_t i) { return Begin(urls[i], ring[i % kAhead]); },
        [&](size_t i, Screened* screened) { visit(i, Finish(*screened)); });
  }

  // A URL has more keys while the list has patterns, so other lists are spared
  // them.
  void set_has_patterns(bool has_patterns) { has_patterns_ = has_patterns; }

  void Advance(std::span<const uint64_t> toggles, Version version);

  // Checksummed bytes that make this filter out of any other, or out of the one
  // at version `from`, which differs by `toggles`.
  std::string Whole() const { return Seal(0, *this); }
  std::string Update(Version from, std::span<const uint64_t> toggles) const;

  // Takes either. DATA_LOSS, with nothing changed, if the bytes are damaged or
  // do not turn this filter into the one that they came from.
  absl::Status Apply(std::string_view update);
  // Whether the bytes start as one does, even if they are damaged.
  static bool IsUpdate(std::string_view bytes);

 private:
  Screened* Begin(std::string_view url, Screened& screened) const;
  const Screened& Finish(Screened& screened) const;
  std::string Seal(Version from, const CompactFilter& toggled) const;
  uint64_t digest() const { return prefixes_.digest() ^ ranges_.digest(); }

  Version version_ = 0;
  bool has_patterns_ = false;
  PrefixSet prefixes_;
  RangeFilter ranges_;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_COMPACT_FILTER_H_
