// A top-K sketch answers "which items were added most?".
//
// Guarantee: each row's true count lies within its bounds, with certainty. An
//   item that is not tracked has a count of at most Stats::error, which is
//   under the total weight divided by the number of counters.
// Layout: a table of up to twice the counters, 20 for each of k and at least
//   1,000. When it is full, the lighter half is dropped; an item that comes in
//   later may have been dropped before, which is the gap between its bounds.
// Cost: one table lookup an item. Memory depends on the items' lengths.
// Papers: Misra and Gries, "Finding Repeated Elements"; Agarwal and others,
//   "Mergeable Summaries".

#ifndef SKETCHD_CORE_SKETCH_TOP_K_H_
#define SKETCHD_CORE_SKETCH_TOP_K_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/sketch/common.h"
#include "core/sketch/hash.h"
#include "core/sketch/leaders.h"
#include "core/sketch/tracked_items.h"

namespace sketchd {

struct TopKSpec {
  uint64_t k = 100;          // The most rows that a query can ask for.
  bool ignore_case = false;  // Rows then show items in their folded form.

  static constexpr std::array kFieldNames = {"k", "ignore_case"};
  bool operator==(const TopKSpec&) const = default;
};

// The items themselves, end to end, since this kind has to give them back.
struct WeightedItems {
  static WeightedItems Of(Items items, std::span<const uint64_t> weights,
                          bool ignore_case);

  std::string bytes;
  SmallVector<uint32_t> lengths;
  Weights weights;  // One for each item, or none for all 1.
};

struct Ranking {
  struct Row {
    std::string item;
    uint64_t lower = 0;  // Also the estimate, and usually the true count.
    uint64_t upper = 0;
    bool certain = false;  // Nothing above can be lighter, or below heavier.

    bool operator==(const Row&) const = default;
  };

  std::vector<Row> rows;  // Heaviest first; ties in the order of their bytes.
  uint64_t max_unlisted = 0;  // The most that any other item's count can be.
  uint64_t total_weight = 0;
};

// The items that an add pushed out of the top k.
struct Departures {
  Weights counts;  // For each added item: how many it pushed out.
  std::vector<std::string> items;
};

// Models Mergeable and Tallying; concepts.h has the contract of the uncommented
// methods.
class TopK {
 public:
  using Spec = TopKSpec;
  using Input = WeightedItems;
  using Receipt = Nothing;
  using Question = uint64_t;  // How many rows.
  using Answer = Ranking;
  static constexpr std::string_view kName = "topk";
  static constexpr size_t kMaxItemBytes = 1024;

  static absl::StatusOr<TopK> Create(const Spec& spec);

  // Takes a weight for each item, or none for all 1.
  absl::Status Add(Items items, std::span<const uint64_t> weights = {});
  // Rows past the spec's k have true bounds too, but are less often certain.
  Ranking Top(uint64_t rows) const;
  absl::Status Merge(const TopK& other);

  absl::StatusOr<Nothing> Apply(const WeightedItems& input);
  // As Apply.
  absl::StatusOr<Departures> ApplyAndWatch(const WeightedItems& input);
  static Ranking Ask(Union<TopK> sketches, uint64_t rows);
  // The counts are lower bounds, as in the rows.
  static Tallies Tally(Union<TopK> sketches, const WeightedItems& items);
  static double ErrorOf(Union<TopK> sketches);

  const Spec& spec() const { return spec_; }
  Stats stats() const;
  Dimensions dimensions() const;
  Fill fill() const { return {bytes(), bytes()}; }

  // What Apply would say of this item.
  static absl::Status CheckItem(const Spec& spec, std::string_view item);
  static absl::StatusOr<Spec> Resolve(const Spec& spec);
  static std::string Guarantee(const Spec& spec);
  static absl::Status CheckSameShape(const Spec& a, const Spec& b);
  static absl::StatusOr<uint64_t> LoadOf(const Spec& spec,
                                         const WeightedItems& input);
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static TopK Load(const Spec& spec, Reader& reader);

 private:
  explicit TopK(const Spec& spec) : spec_(spec) {}

  uint64_t bytes() const;
  absl::Status Insert(Items items, std::span<const uint64_t> weights);
  // Checks the items, and adds them to the totals.
  absl::Status Admit(Items items, std::span<const uint64_t> weights);
  static TopK UnionOf(Union<TopK> sketches);
  Tallies TallyWith(const Leaders& leaders, const WeightedItems& input) const;
  void Unite(const TopK& other);
  void DropLightItems();

  Spec spec_;
  uint64_t items_ = 0;
  uint64_t total_weight_ = 0;
  uint64_t max_untracked_ = 0;
  TrackedItems tracked_;
  // Not stored. Only ApplyAndWatch keeps it, so other adds pay nothing.
  std::optional<Leaders> leaders_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_TOP_K_H_
