#include "core/sketch/cuckoo_filter.h"

#include <algorithm>
#include <random>

#include "core/sketch/any_sketch.h"
#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd {
namespace {

size_t CountFound(const CuckooFilter& filter, const Hashes& hashes) {
  return std::ranges::count(CuckooFilter::Ask({{&filter}}, hashes).present, 1);
}

// Removes a random half of `kept`, each of which must be found.
void RemoveHalf(CuckooFilter& filter, Hashes& kept, std::mt19937_64& random) {
  std::ranges::shuffle(kept, random);
  const Hashes gone(kept.begin() + std::ssize(kept) / 2, kept.end());
  kept.resize(kept.size() / 2);
  ASSERT_EQ(std::ranges::count(filter.Apply({gone, true}).value(), 0), 0);
}

TEST(CuckooFilter, TakesAtMostTwentyBitsAKeyAtAnyCapacityFromAMillion) {
  for (uint64_t capacity = 1'000'000; capacity < 20'000'000'000;
       capacity += capacity / 7) {
    const CuckooSpec spec =
        CuckooFilter::Resolve({.capacity = capacity}).value();
    EXPECT_LE(8.0 * CuckooFilter::BytesAt(spec, capacity) / capacity, 19.0)
        << capacity;
  }
}

TEST(CuckooFilter, KeepsItsErrorWhenFullAndAfterGrowing) {
  CuckooFilter filter = CuckooFilter::Create({}).value();
  const Hashes others = RandomHashes(0, 4'000'000);
  ASSERT_OK(filter.Apply({RandomHashes(1, 1'000'000)}));
  EXPECT_LE(8 * filter.stats().bytes, 20'000'000U);
  EXPECT_LE(CountFound(filter, others), 1e-4 * others.size());

  filter = CuckooFilter::Create({.capacity = 10'000}).value();
  ASSERT_OK(filter.Apply({RandomHashes(2, 1'280'000)}));
  EXPECT_LE(filter.stats().error, 1e-4);
  EXPECT_LE(CountFound(filter, others), 1e-4 * others.size());
}

TEST(CuckooFilter, NoKeptKeyGoesMissingThroughGrowthAndRemoval) {
  for (uint64_t seed = 0; seed < Scaled(300); ++seed) {
    std::mt19937_64 random(seed);
    CuckooFilter filter =
        CuckooFilter::Create({.capacity = 1'000, .error = 0.05}).value();
    Hashes kept;
    for (const uint64_t round : {0, 1}) {
      const Hashes added = RandomHashes(2 * seed + round, 30'000);
      ASSERT_OK(filter.Apply({added}));
      kept.insert(kept.end(), added.begin(), added.end());
      RemoveHalf(filter, kept, random);
      ASSERT_EQ(CountFound(filter, kept), kept.size()) << seed;
    }
    ASSERT_OK(filter.Apply({kept, true}));
    ASSERT_EQ(filter.stats().items, 0U);
    ASSERT_EQ(filter.stats().error, 0);
  }
}

// Tiny tables often have no slot for a mark.
TEST(CuckooFilter, NoKeptKeyGoesMissingThroughMergesAndSaves) {
  int merges = 0;
  for (uint64_t seed = 0; seed < 1'000; ++seed) {
    std::mt19937_64 random(seed);
    const CuckooSpec spec{.capacity = 1 + seed % 60, .error = 0.05};
    CuckooFilter filter = CuckooFilter::Create(spec).value();
    Hashes kept;
    for (int round = 0; round < 6; ++round) {
      CuckooFilter other = CuckooFilter::Create(spec).value();
      Hashes theirs = RandomHashes(random(), random() % (4 * spec.capacity));
      ASSERT_OK(other.Apply({theirs}));
      RemoveHalf(other, theirs, random);
      if (const absl::Status merged = filter.Merge(other); merged.ok()) {
        ++merges;
      } else {
        ASSERT_TRUE(Fails(merged, Code::kFailedPrecondition, "too full"));
        ASSERT_OK(filter.Apply({theirs}));
      }
      kept.insert(kept.end(), theirs.begin(), theirs.end());
      filter =
          *AnySketch::Import(AnySketch(filter).Export())->As<CuckooFilter>();
      RemoveHalf(filter, kept, random);
      ASSERT_EQ(CountFound(filter, kept), kept.size()) << seed;
      ASSERT_EQ(filter.stats().items, kept.size());
    }
  }
  EXPECT_GT(merges, 3'000);
}

TEST(CuckooFilter, ARefusedAddChangesNothing) {
  CuckooFilter filter =
      CuckooFilter::Create({.capacity = 1'000, .fixed = true}).value();
  const Hashes kept = RandomHashes(1, 1'000);
  ASSERT_OK(filter.Apply({kept}));
  const std::string before = AnySketch(filter).Export();
  EXPECT_TRUE(
      Fails(filter.Apply({{kept[0], 1, 2}}), Code::kResourceExhausted, "full"));
  EXPECT_EQ(AnySketch(filter).Export(), before);
  EXPECT_OK(filter.Apply({kept}));
  ASSERT_OK(filter.Apply({{kept[0], kept[0]}, true}));
  EXPECT_OK(filter.Apply({{1}}));
}

TEST(CuckooFilter, RepeatsAreCountedInFlatMemory) {
  CuckooFilter filter = CuckooFilter::Create({.capacity = 1'000}).value();
  const Keys others = Keys::Random(1, 999);
  ASSERT_OK(filter.Add(others));
  const uint64_t bytes = filter.stats().bytes;
  const std::vector<std::string_view> repeats(10'000, "hot");
  EXPECT_EQ(std::ranges::count(filter.Add(repeats).value(), 1), 1);
  EXPECT_EQ(filter.stats().bytes, bytes + 32);

  ASSERT_OK(filter.Remove(Items(repeats).first(9'999)));
  EXPECT_EQ(filter.Remove({{"hot", "hot"}}).value(), Flags({1, 0}));
  EXPECT_EQ(filter.Contains({{"hot"}}).present, Flags({0}));
  EXPECT_EQ(std::ranges::count(filter.Contains(others).present, 0), 0);
  EXPECT_EQ(filter.stats().bytes, bytes);
}

TEST(CuckooFilter, TalliesCopiesThroughGrowthAndRemoval) {
  CuckooFilter filter =
      CuckooFilter::Create({.capacity = 50, .error = 1e-6}).value();
  const Keys keys = Keys::Urls(0, 1'000);
  for (const size_t count : {900, 600, 300})
    ASSERT_OK(filter.Add(keys.items().first(count)));
  ASSERT_OK(filter.Remove(keys.items().first(100)));
  const Weights counts =
      CuckooFilter::Tally({{&filter}}, {HashItems(keys, false)}).counts;
  for (size_t i = 0; i < keys.size(); ++i)
    ASSERT_EQ(counts[i], (i < 900) + (i < 600) + (i < 300) - (i < 100)) << i;
}

}  // namespace
}  // namespace sketchd
