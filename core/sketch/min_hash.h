// A bottom-k MinHash answers "how alike are these two sets?".
//
// Guarantee: the Jaccard similarity has a standard error of at most `error`,
//   and is exact while both sets are small enough to be kept whole.
//   Stats::error is that standard error, or 0 for a set that is kept whole.
// Layout: the k = 1 / (4 error^2) + 1 lowest distinct hashes, sorted. Those
//   below the last are an even sample of the set, and two sketches sample the
//   same items. The bytes depend on neither order nor merges.
// Cost: 8 bytes an item up to 20 KB at an error of 0.01. Once it is full, most
//   items cost one comparison.
// Papers: Broder, "On the Resemblance and Containment of Documents"; Beyer and
//   others, "On Synopses for Distinct-Value Estimation Under Multiset
//   Operations".

#ifndef SKETCHD_CORE_SKETCH_MIN_HASH_H_
#define SKETCHD_CORE_SKETCH_MIN_HASH_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/sketch/common.h"
#include "core/sketch/hash.h"

namespace sketchd {

struct MinHashSpec {
  double error = 0.01;  // The highest standard error of a similarity.
  bool ignore_case = false;

  static constexpr std::array kFieldNames = {"error", "ignore_case"};
  bool operator==(const MinHashSpec&) const = default;
};

struct Similarity {
  // The share of the items in either set that are in both. 0 if there are none.
  double jaccard = 0;
  // The true share lies in [lower, upper] about 95% of the time.
  double lower = 0;
  double upper = 0;
  double error = 0;  // The standard error.
  DistinctCount in_both;
  DistinctCount in_either;
};

// Models Comparable; concepts.h has the contract of the uncommented methods.
class MinHash {
 public:
  using Spec = MinHashSpec;
  using Input = Hashes;
  using Receipt = Nothing;
  using Question = Nothing;
  using Answer = DistinctCount;
  static constexpr std::string_view kName = "minhash";

  static absl::StatusOr<MinHash> Create(const Spec& spec);

  absl::Status Add(Items items);
  // FAILED_PRECONDITION if the shapes differ.
  absl::StatusOr<Similarity> SimilarityTo(const MinHash& other) const;
  DistinctCount Distinct() const { return Ask({{this}}, {}); }
  absl::Status Merge(const MinHash& other);

  absl::StatusOr<Nothing> Apply(const Hashes& hashes);
  static DistinctCount Ask(Union<MinHash> sketches, Nothing question);
  static Similarity Compare(Union<MinHash> a, Union<MinHash> b);
  // The items that are in every one of `sets`, each a union, and not in
  // `minus`.
  static DistinctCount Overlap(std::span<const Sketches<MinHash>> sets,
                               Union<MinHash> minus);
  static double ErrorOf(Union<MinHash> sketches);

  const Spec& spec() const { return spec_; }
  Stats stats() const;
  Fill fill() const { return {lowest_.size(), lowest_.size()}; }

  static absl::StatusOr<Spec> Resolve(const Spec& spec);
  static std::string Guarantee(const Spec& spec);
  static absl::Status CheckSameShape(const Spec& a, const Spec& b);
  static absl::StatusOr<uint64_t> LoadOf(const Spec& /*spec*/,
                                         const Hashes& hashes) {
    return hashes.size();
  }
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static MinHash Load(const Spec& spec, Reader& reader);

 private:
  explicit MinHash(const Spec& spec) : spec_(spec) {}

  static MinHash United(Union<MinHash> sketches);
  // The highest hash up to which the sample holds every item.
  Hash LastSampled() const;
  // A certain bound on the size of the set.
  uint64_t MostDistinct() const;
  void Insert(std::span<const Hash> hashes);
  void Unite(std::span<const Hash> rising);

  Spec spec_;
  uint64_t items_ = 0;
  std::vector<Hash> lowest_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_MIN_HASH_H_
