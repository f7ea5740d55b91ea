// The laws that every kind obeys. A new kind joins by specializing Subject.

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/base/checksum.h"
#include "core/sketch/any_sketch.h"
#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd {
namespace {

// How the laws drive one kind.
//   kSpec: holds 100,000 items. kSmall: changes form within 1,000 items.
//   kFiner: another shape than kSpec.
//   kExactMerge: merging gives the very answers that adding both streams does.
//   Answers: what the sketch says about these items.
//   ExpectWithinBound: checks its stated error, given all that it was fed.
template <class S>
struct Subject;

template <>
struct Subject<BloomFilter> {
  static constexpr BloomSpec kSpec{.capacity = 100'000, .error = 0.01};
  static constexpr BloomSpec kFiner{.capacity = 100'000, .error = 1e-3};
  static constexpr BloomSpec kSmall{.capacity = 200, .error = 0.01};
  static constexpr bool kExactMerge = true;

  static Flags Answers(const BloomFilter& filter, Items items) {
    return filter.Contains(items).present;
  }

  static void ExpectWithinBound(const BloomFilter& filter, Items added) {
    EXPECT_EQ(std::ranges::count(Answers(filter, added), 0), 0);
    const Keys others = Keys::Urls(0, 200'000);
    const Membership answer = filter.Contains(others);
    EXPECT_LE(answer.error, filter.spec().error);
    const double stated = answer.error * others.size();
    EXPECT_NEAR(std::ranges::count(answer.present, 1), stated,
                0.1 * stated + 4 * std::sqrt(stated) + 0.5);
  }
};

template <>
struct Subject<CountMin> {
  static constexpr CountMinSpec kSpec{.error = 1e-3};
  static constexpr CountMinSpec kFiner{.error = 1e-4};
  static constexpr CountMinSpec kSmall{.error = 0.05};
  static constexpr bool kExactMerge = false;

  static std::vector<uint64_t> Answers(const CountMin& sketch, Items items) {
    return sketch.Count(items).estimates;
  }

  static void ExpectWithinBound(const CountMin& sketch, Items added) {
    std::unordered_map<std::string_view, uint64_t> truth;
    for (const std::string_view item : added) ++truth[item];
    double too_high = 0;
    for (const auto& [item, count] : truth) {
      const Counts counts = sketch.Count({{item}});
      ASSERT_GE(counts.estimates[0], count);
      too_high += counts.estimates[0] > count + counts.max_overcount;
    }
    EXPECT_LE(too_high, (1 - sketch.spec().confidence) * truth.size());
  }
};

template <>
struct Subject<HyperLogLog> {
  static constexpr HllSpec kSpec{};
  static constexpr HllSpec kFiner{.error = 0.005};
  static constexpr HllSpec kSmall{};
  static constexpr bool kExactMerge = true;

  static uint64_t Answers(const HyperLogLog& sketch, Items /*items*/) {
    return sketch.Distinct().estimate;
  }

  static void ExpectWithinBound(const HyperLogLog& sketch, Items added) {
    const double truth = std::unordered_set(added.begin(), added.end()).size();
    const DistinctCount count = sketch.Distinct();
    EXPECT_LE(count.error, sketch.spec().error);
    EXPECT_NEAR(count.estimate, truth, 4 * count.error * truth);
  }
};

template <>
struct Subject<TopK> {
  static constexpr TopKSpec kSpec{.k = 50};
  static constexpr TopKSpec kSmall{.k = 1};
  static constexpr TopKSpec kFiner{.k = 60};
  static constexpr bool kExactMerge = false;

  static std::vector<Ranking::Row> Answers(const TopK& sketch,
                                           Items /*items*/) {
    return sketch.Top(UINT64_MAX).rows;
  }

  static void ExpectWithinBound(const TopK& sketch, Items added) {
    std::unordered_map<std::string_view, uint64_t> truth;
    for (const std::string_view item : added) ++truth[item];
    EXPECT_LE(sketch.stats().error, added.size() / 1'000.0);
    const Ranking ranking = sketch.Top(50);
    for (const Ranking::Row& row : ranking.rows) {
      EXPECT_LE(row.lower, truth.at(row.item));
      EXPECT_GE(row.upper, truth.at(row.item));
      EXPECT_LE(row.upper - row.lower, sketch.stats().error);
      truth.erase(row.item);
    }
    for (const auto& [item, count] : truth)
      ASSERT_LE(count, ranking.max_unlisted);
  }
};

// An item stands for a value, made from its hash.
std::vector<double> ValuesOf(Items items) {
  std::vector<double> values;
  for (const Hash hash : HashItems(items, false)) values.push_back(hash >> 20);
  return values;
}

template <>
struct Subject<TDigest> {
  static constexpr TDigestSpec kSpec{};
  static constexpr TDigestSpec kSmall{.compression = 20};
  static constexpr TDigestSpec kFiner{.compression = 300};
  static constexpr bool kExactMerge = false;

  static std::vector<double> Answers(const TDigest& digest, Items items) {
    return digest.Describe({{0, 0.5, 1}, ValuesOf(items)})->ranks;
  }

  static void ExpectWithinBound(const TDigest& digest, Items added) {
    std::vector<double> values = ValuesOf(added);
    std::ranges::sort(values);
    for (double q = 0.01; q < 1 && !values.empty(); q += 0.01) {
      const Distribution answer = digest.Describe({{q}}).value();
      const auto [from, to] =
          std::ranges::equal_range(values, answer.quantiles[0]);
      const double count = values.size();
      const double slack = answer.error + 1 / count;
      EXPECT_LE((from - values.begin()) / count, q + slack);
      EXPECT_GE((to - values.begin()) / count, q - slack);
    }
    EXPECT_EQ(digest.Describe({})->total_weight, values.size());
  }
};

template <class S>
absl::Status Add(S& sketch, Items items) {
  return StatusOf(sketch.Add(items));
}
absl::Status Add(TDigest& digest, Items items) {
  return digest.Add(ValuesOf(items));
}

template <Mergeable S>
class Laws : public testing::Test {
 protected:
  static S Filled(Items items, typename S::Spec spec = Subject<S>::kSpec) {
    S sketch = S::Create(spec).value();
    EXPECT_OK(Add(sketch, items));
    return sketch;
  }

  static std::string Bytes(const S& sketch) {
    return AnySketch(sketch).Export();
  }

  static S Reloaded(const S& sketch) {
    return AnySketch::Import(Bytes(sketch)).value().template As<S>();
  }
};

TYPED_TEST_SUITE(Laws,
                 decltype(boost::mp11::mp_rename<Kinds, testing::Types>()));

TYPED_TEST(Laws, EmptyAndOneItemSketchesAreRight) {
  for (const size_t count : {0, 1}) {
    const std::vector<std::string_view> items(count, "");
    const TypeParam sketch = this->Reloaded(this->Filled(items));
    EXPECT_EQ(sketch.stats().items, count);
    Subject<TypeParam>::ExpectWithinBound(sketch, items);
  }
}

TYPED_TEST(Laws, ErrorIsWithinTheStatedBound) {
  for (const Keys& keys :
       {Keys::Random(1, 100'000), Keys::Sequential(0, 100'000),
        Keys::DictionaryWords()}) {
    const Items items =
        keys.items().first(std::min<size_t>(keys.size(), 500'000));
    const TypeParam sketch = this->Filled(items);
    EXPECT_EQ(sketch.stats().items, items.size());
    Subject<TypeParam>::ExpectWithinBound(sketch, items);
  }
}

TYPED_TEST(Laws, ARoundTripThenMoreAddsEqualsATwinNeverSaved) {
  const Keys keys = Keys::Random(2, 3'000);
  TypeParam twin = this->Filled({}, Subject<TypeParam>::kSmall);
  TypeParam saved = twin;
  for (size_t first = 0; first < keys.size(); first += 100) {
    saved = this->Reloaded(saved);
    ASSERT_OK(Add(saved, keys.items().subspan(first, 100)));
    ASSERT_OK(Add(twin, keys.items().subspan(first, 100)));
    ASSERT_EQ(this->Bytes(saved), this->Bytes(twin));
    ASSERT_EQ(saved.stats(), twin.stats());
  }
}

TYPED_TEST(Laws, HowItemsAreBatchedDoesNotMatter) {
  const Keys keys = Keys::DictionaryWords();
  const Items items = keys.items().first(5'000);
  TypeParam singly = this->Filled({}, Subject<TypeParam>::kSmall);
  for (const std::string_view item : items) ASSERT_OK(Add(singly, {{item}}));
  EXPECT_EQ(this->Bytes(singly),
            this->Bytes(this->Filled(items, Subject<TypeParam>::kSmall)));
}

TYPED_TEST(Laws, MergingEqualsAddingBothStreams) {
  const Keys keys = Keys::Random(3, 80'000);
  for (const auto& [ours, theirs] : {std::pair<size_t, size_t>{0, 0},
                                     {0, 50},
                                     {50, 0},
                                     {300, 300},
                                     {50, 40'000},
                                     {40'000, 50},
                                     {40'000, 40'000}}) {
    // The streams overlap by half of the shorter.
    const Items a = keys.items().first(ours);
    const Items b =
        keys.items().subspan(ours - std::min(ours, theirs) / 2, theirs);
    std::vector<std::string_view> both(a.begin(), a.end());
    both.insert(both.end(), b.begin(), b.end());

    TypeParam merged = this->Filled(a);
    ASSERT_OK(merged.Merge(this->Filled(b)));
    EXPECT_EQ(merged.stats().items, both.size());
    Subject<TypeParam>::ExpectWithinBound(this->Reloaded(merged), both);
    if (Subject<TypeParam>::kExactMerge) {
      EXPECT_EQ(Subject<TypeParam>::Answers(merged, keys),
                Subject<TypeParam>::Answers(this->Filled(both), keys));
    }
  }
}

TYPED_TEST(Laws, ARefusedMergeNamesTheFieldAndChangesNothing) {
  const Keys keys = Keys::Random(4, 100);
  TypeParam sketch = this->Filled(keys);
  const std::string before = this->Bytes(sketch);
  const auto expect_refused = [&](const auto& other, const std::string& field) {
    EXPECT_TRUE(Fails(sketch.Merge(this->Filled(keys, other)),
                      Code::kFailedPrecondition, field + " differs"));
  };
  const std::string difference = MessageOf(
      CheckSameFields(Subject<TypeParam>::kSpec, Subject<TypeParam>::kFiner));
  expect_refused(Subject<TypeParam>::kFiner,
                 difference.substr(0, difference.find(' ')));
  if constexpr (auto spec = Subject<TypeParam>::kSpec;
                requires { spec.ignore_case; }) {
    spec.ignore_case = true;
    expect_refused(spec, "ignore_case");
  }
  EXPECT_EQ(this->Bytes(sketch), before);
}

TYPED_TEST(Laws, CaseMattersUnlessIgnored) {
  if constexpr (auto spec = Subject<TypeParam>::kSpec;
                requires { spec.ignore_case; }) {
    for (const bool ignore_case : {false, true}) {
      spec.ignore_case = ignore_case;
      EXPECT_EQ(this->Bytes(this->Filled({{"Whale", "ÆON"}}, spec)) ==
                    this->Bytes(this->Filled({{"whale", "æon"}}, spec)),
                ignore_case);
    }
  } else {
    GTEST_SKIP() << "it takes numbers";
  }
}

TYPED_TEST(Laws, AnErrorOutsideZeroToOneIsRefused) {
  if constexpr (auto spec = Subject<TypeParam>::kSpec;
                requires { spec.error; }) {
    for (const double error :
         {0.0, 1.0, -0.1, 1e-300, std::nan(""), HUGE_VAL}) {
      spec.error = error;
      EXPECT_TRUE(
          Fails(TypeParam::Create(spec), Code::kInvalidArgument, "error"));
    }
  } else {
    GTEST_SKIP() << "its spec has no error";
  }
}

TYPED_TEST(Laws, MemoryStaysWithinWhatWasForeseen) {
  const Keys keys = Keys::Random(5, 3'000);
  TypeParam sketch = this->Filled({}, Subject<TypeParam>::kSmall);
  for (size_t first = 0; first < keys.size(); first += 50) {
    const Stats before = sketch.stats();
    const Fill fill = sketch.fill();
    // A top-K's load is bytes: each key's 16, and 96 to track it.
    const uint64_t load =
        fill.load + uint64_t{50} * (std::same_as<TypeParam, TopK> ? 112 : 1);
    ASSERT_OK(Add(sketch, keys.items().subspan(first, 50)));
    EXPECT_LE(sketch.stats().bytes,
              load <= fill.limit ? before.bytes
                                 : TypeParam::BytesAt(sketch.spec(), load));
  }
}

TYPED_TEST(Laws, TruncatedOrAlteredBytesAreRefused) {
  for (const size_t count : {10, 500}) {
    const std::string bytes = this->Bytes(
        this->Filled(Keys::Random(6, count), Subject<TypeParam>::kSmall));
    for (size_t i = 0; i < bytes.size(); ++i) {
      std::string altered = bytes;
      altered[i] = static_cast<char>(altered[i] ^ 1 << i % 8);
      ASSERT_TRUE(Fails(AnySketch::Import(altered), Code::kInvalidArgument))
          << i;
      ASSERT_TRUE(
          Fails(AnySketch::Import(bytes.substr(0, i)), Code::kInvalidArgument))
          << i;
    }
  }
}

// What gets past the checksum must be refused, or be a sketch that works.
TYPED_TEST(Laws, ForgedBytesDoNoHarm) {
  const Keys keys = Keys::Random(7, 500);
  for (const size_t count : {10, 500}) {
    const std::string bytes = this->Bytes(
        this->Filled(keys.items().first(count), Subject<TypeParam>::kSmall));
    for (size_t i = 0; i < std::min<size_t>(bytes.size() - 8, 200); ++i) {
      std::string forged = bytes.substr(0, bytes.size() - 8);
      forged[i] = static_cast<char>(~forged[i]);
      forged += Encode(Checksum(forged));
      const absl::StatusOr<AnySketch> sketch = AnySketch::Import(forged);
      if (!sketch.ok()) continue;
      EXPECT_EQ(sketch->Export(), forged);
      TypeParam typed = sketch->As<TypeParam>();
      typed.Merge(typed).IgnoreError();
      EXPECT_OK(Add(typed, keys));
      Subject<TypeParam>::Answers(typed, keys);
    }
  }
}

TYPED_TEST(Laws, BytesMatchTheGoldenFilesOnEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const size_t count : {20, 1'000}) {
      const Keys keys = Keys::Sequential(0, count);
      TypeParam sketch = this->Filled({}, Subject<TypeParam>::kSmall);
      ASSERT_OK(sketch.Merge(this->Filled(keys, Subject<TypeParam>::kSmall)));
      const std::string golden =
          Golden(fmt::format("export-1/{}-{}.sketch", TypeParam::kName, count),
                 this->Bytes(sketch));
      EXPECT_EQ(this->Bytes(sketch), golden) << hwy::TargetName(target);
      Subject<TypeParam>::ExpectWithinBound(
          AnySketch::Import(golden).value().template As<TypeParam>(), keys);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace sketchd
