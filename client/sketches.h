// A typed handle for each mergeable kind. The types that they take and return
// are the core's, and are described there. Each batch method blocks, or with a
// callback returns at once.

#ifndef SKETCHD_CLIENT_SKETCHES_H_
#define SKETCHD_CLIENT_SKETCHES_H_

#include <span>
#include <string_view>

#include "client/handle.h"
#include "core/sketch/kinds.h"

namespace sketchd::client {

// What the filters share.
class FilterHandle : public Handle {
 public:
  using Handle::Handle;

  // Whether each item was new.
  absl::StatusOr<bool> Add(std::string_view item) const;
  absl::StatusOr<Flags> AddMany(const ItemList& items) const;
  void AddMany(const ItemList& items,
               Callback<absl::StatusOr<Flags>> done) const;

  absl::StatusOr<bool> Contains(std::string_view item) const;
  absl::StatusOr<Membership> ContainsMany(const ItemList& items) const;
  void ContainsMany(const ItemList& items,
                    Callback<absl::StatusOr<Membership>> done) const;
  absl::StatusOr<Series<Membership>> ContainsBySlice(
      const ItemList& items) const;
  absl::StatusOr<Groups<Membership>> ContainsByGroup(
      const ItemList& items, Grouping grouping = {}) const;
};

class BloomFilter : public FilterHandle, public InTime {
 public:
  using Spec = BloomSpec;
  using FilterHandle::FilterHandle;
};

class CuckooFilter : public FilterHandle, public InTime {
 public:
  using Spec = CuckooSpec;
  using FilterHandle::FilterHandle;

  // As Add, but an item that is found gets no further copy.
  absl::StatusOr<bool> AddIfAbsent(std::string_view item) const;
  absl::StatusOr<Flags> AddManyIfAbsent(const ItemList& items) const;
  void AddManyIfAbsent(const ItemList& items,
                       Callback<absl::StatusOr<Flags>> done) const;

  // Whether each item was found. Remove only items that were added.
  absl::StatusOr<bool> Remove(std::string_view item) const;
  absl::StatusOr<Flags> RemoveMany(const ItemList& items) const;
  void RemoveMany(const ItemList& items,
                  Callback<absl::StatusOr<Flags>> done) const;
};

// What the kinds that count items share.
class WeightedHandle : public Handle {
 public:
  using Handle::Handle;

  // A weight for each item, or none for all 1.
  absl::Status Add(std::string_view item, uint64_t weight = 1) const;
  absl::Status AddMany(const ItemList& items,
                       std::span<const uint64_t> weights = {}) const;
  void AddMany(const ItemList& items, std::span<const uint64_t> weights,
               Callback<absl::Status> done) const;
};

class CountMin : public WeightedHandle, public InTime {
 public:
  using Spec = CountMinSpec;
  using WeightedHandle::WeightedHandle;

  // Adds, and gives each item's count just after its own add.
  absl::StatusOr<uint64_t> AddAndCount(std::string_view item,
                                       uint64_t weight = 1) const;
  absl::StatusOr<Weights> AddAndCountMany(
      const ItemList& items, std::span<const uint64_t> weights = {}) const;
  void AddAndCountMany(const ItemList& items, std::span<const uint64_t> weights,
                       Callback<absl::StatusOr<Weights>> done) const;

  absl::StatusOr<uint64_t> Count(std::string_view item) const;
  absl::StatusOr<Counts> CountMany(const ItemList& items) const;
  void CountMany(const ItemList& items,
                 Callback<absl::StatusOr<Counts>> done) const;
  absl::StatusOr<Series<Counts>> CountBySlice(const ItemList& items) const;
  absl::StatusOr<Groups<Counts>> CountByGroup(const ItemList& items,
                                              Grouping grouping = {}) const;
};

// What the kinds that count distinct items share.
class SetHandle : public Handle {
 public:
  using Handle::Handle;

  absl::Status Add(std::string_view item) const;
  absl::Status AddMany(const ItemList& items) const;
  void AddMany(const ItemList& items, Callback<absl::Status> done) const;

  absl::StatusOr<DistinctCount> Distinct() const;
  void Distinct(Callback<absl::StatusOr<DistinctCount>> done) const;
  absl::StatusOr<Series<DistinctCount>> DistinctBySlice() const;
  absl::StatusOr<Groups<DistinctCount>> DistinctByGroup(
      Grouping grouping = {}) const;
};

class HyperLogLog : public SetHandle, public InTime {
 public:
  using Spec = HllSpec;
  using SetHandle::SetHandle;

  // Adds, and says whether that changed the sketch. If so, some item is new.
  absl::StatusOr<bool> AddAndSeeChange(const ItemList& items) const;
  void AddAndSeeChange(const ItemList& items,
                       Callback<absl::StatusOr<bool>> done) const;
};

class MinHash : public SetHandle, public InTime {
 public:
  using Spec = MinHashSpec;
  using SetHandle::SetHandle;

  // To the union of the sketches named.
  absl::StatusOr<Similarity> SimilarityTo(
      const std::vector<std::string>& names) const;
  absl::StatusOr<Series<Similarity>> SimilarityBySlice(
      const std::vector<std::string>& names) const;

  // The items that are in every sketch of this handle, and in none of those
  // named.
  absl::StatusOr<DistinctCount> Overlap(
      const std::vector<std::string>& minus = {}) const;
};

class TopK : public WeightedHandle, public InTime {
 public:
  using Spec = TopKSpec;
  using WeightedHandle::WeightedHandle;

  // Adds, and gives the items that this pushed out of the top k.
  using Left = std::vector<std::string>;
  absl::StatusOr<Left> AddAndSeeLeft(
      const ItemList& items, std::span<const uint64_t> weights = {}) const;
  void AddAndSeeLeft(const ItemList& items, std::span<const uint64_t> weights,
                     Callback<absl::StatusOr<Left>> done) const;

  // At most the spec's k rows, which is also what 0 asks for.
  absl::StatusOr<Ranking> Top(uint64_t rows = 0) const;
  void Top(uint64_t rows, Callback<absl::StatusOr<Ranking>> done) const;
  absl::StatusOr<Series<Ranking>> TopBySlice(uint64_t rows = 0) const;
  absl::StatusOr<Groups<Ranking>> TopByGroup(uint64_t rows = 0,
                                             Grouping grouping = {}) const;
};

// What the kinds that answer quantiles share.
class DistributionHandle : public Handle {
 public:
  using Handle::Handle;

  // A weight for each value, or none for all 1.
  absl::Status Add(double value, uint64_t weight = 1) const;
  absl::Status AddMany(std::span<const double> values,
                       std::span<const uint64_t> weights = {}) const;
  void AddMany(std::span<const double> values,
               std::span<const uint64_t> weights,
               Callback<absl::Status> done) const;

  // FAILED_PRECONDITION if the sketch is empty.
  absl::StatusOr<double> Quantile(double fraction) const;
  absl::StatusOr<Distribution> Describe(
      const DistributionQuestion& question) const;
  void Describe(const DistributionQuestion& question,
                Callback<absl::StatusOr<Distribution>> done) const;
  absl::StatusOr<Series<Distribution>> DescribeBySlice(
      const DistributionQuestion& question) const;
  absl::StatusOr<Groups<Distribution>> DescribeByGroup(
      const DistributionQuestion& question, Grouping grouping = {}) const;
};

class Histogram : public DistributionHandle, public InTime {
 public:
  using Spec = HistogramSpec;
  using DistributionHandle::DistributionHandle;
};

class TDigest : public DistributionHandle, public InTime {
 public:
  using Spec = TDigestSpec;
  using DistributionHandle::DistributionHandle;
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_SKETCHES_H_
