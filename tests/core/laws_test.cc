// The laws that every kind obeys. A new kind joins by specializing Subject.

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <format>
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

template <Filter S>
struct Subject<S> {
  static constexpr FilterSpec<S> kSpec{.capacity = 100'000, .error = 0.01};
  static constexpr FilterSpec<S> kFiner{.capacity = 100'000, .error = 1e-3};
  static constexpr FilterSpec<S> kSmall{.capacity = 200, .error = 0.01};
  static constexpr bool kExactMerge = true;

  static Flags Answers(const S& filter, Items items) {
    return filter.Contains(items).present;
  }

  static void ExpectWithinBound(const S& filter, Items added) {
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

template <>
struct Subject<Histogram> {
  static constexpr HistogramSpec kSpec{};
  static constexpr HistogramSpec kSmall{.error = 0.05};
  static constexpr HistogramSpec kFiner{.error = 0.001};
  static constexpr bool kExactMerge = true;

  static std::vector<double> Answers(const Histogram& histogram, Items items) {
    return histogram.Describe({{}, ValuesOf(items)})->ranks;
  }

  static void ExpectWithinBound(const Histogram& histogram, Items added) {
    std::vector<double> values = ValuesOf(added);
    std::ranges::sort(values);
    EXPECT_LE(histogram.stats().error, histogram.spec().error);
    for (size_t place = 0; place < values.size();
         place += 1 + values.size() / 100) {
      const double fraction = (place + 0.5) / values.size();
      EXPECT_NEAR(histogram.Describe({{fraction}})->quantiles[0], values[place],
                  histogram.stats().error * values[place]);
    }
    EXPECT_EQ(histogram.Describe({})->total_weight, values.size());
  }
};

template <>
struct Subject<MinHash> {
  static constexpr MinHashSpec kSpec{};
  static constexpr MinHashSpec kFiner{.error = 0.005};
  static constexpr MinHashSpec kSmall{.error = 0.05};
  static constexpr bool kExactMerge = true;

  static uint64_t Answers(const MinHash& sketch, Items /*items*/) {
    return sketch.Distinct().estimate;
  }

  static void ExpectWithinBound(const MinHash& sketch, Items added) {
    const Items half = added.first(added.size() / 2);
    MinHash other = MinHash::Create(sketch.spec()).value();
    ASSERT_OK(other.Add(half));
    const auto distinct = [](Items items) -> double {
      return std::unordered_set(items.begin(), items.end()).size();
    };
    const Similarity answer = sketch.SimilarityTo(other).value();
    EXPECT_LE(answer.error, sketch.stats().error);
    EXPECT_NEAR(answer.jaccard, distinct(half) / std::max(1.0, distinct(added)),
                4 * answer.error);
  }
};

// An item stands for a document that has just that item, under an id made from
// its hash.
std::string IdOf(const LshSpec& spec, std::string_view item) {
  return std::to_string(HashItems({{item}}, spec.ignore_case)[0]);
}

template <>
struct Subject<LshIndex> {
  static constexpr LshSpec kSpec{.threshold = 0.9};
  static constexpr LshSpec kSmall{.threshold = 1, .normalizes_text = false};
  static constexpr size_t kMostItems = 5'000;

  static Clusters Answers(const LshIndex& index, Items /*items*/) {
    return index.FindClusters();
  }

  static void ExpectWithinBound(const LshIndex& index, Items added) {
    for (const std::string_view item : added) {
      ASSERT_EQ(index.Similar(Items(&item, 1)).value(),
                Matches({{IdOf(index.spec(), item), 1}}));
    }
  }
};

template <Stored S>
InputOf<S> InputFor(Items items, const SpecOf<S>& spec = Subject<S>::kSpec) {
  if constexpr (std::same_as<InputOf<S>, WeightedValues>) {
    return {ValuesOf(items)};
  } else if constexpr (std::same_as<S, TopK>) {
    return WeightedItems::Of(items, {}, spec.ignore_case);
  } else if constexpr (std::same_as<S, LshIndex>) {
    LshIndex::Input edits;
    for (const std::string_view item : items) {
      edits.push_back({IdOf(spec, item), spec.Sign(Items(&item, 1)).value()});
    }
    return edits;
  } else {
    return InputOf<S>{HashItems(items, spec.ignore_case)};
  }
}

template <Stored S>
absl::Status Add(S& sketch, Items items) {
  if constexpr (requires { sketch.Add(items); })
    return StatusOf(sketch.Add(items));
  return sketch.Apply(InputFor<S>(items, sketch.spec())).status();
}

template <Stored S>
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
    return *AnySketch::Import(Bytes(sketch)).value().template As<S>();
  }
};

// A blocklist takes feeds and not items, and has tests of its own.
using ItemKinds = boost::mp11::mp_remove<Kinds, Blocklist>;

TYPED_TEST_SUITE(Laws,
                 decltype(boost::mp11::mp_rename<ItemKinds, testing::Types>()));

template <Mergeable S>
class MergeLaws : public Laws<S> {};

TYPED_TEST_SUITE(
    MergeLaws,
    decltype(boost::mp11::mp_rename<MergeableKinds, testing::Types>()));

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
    Items items = keys.items().first(std::min<size_t>(keys.size(), 500'000));
    if constexpr (requires { Subject<TypeParam>::kMostItems; })
      items = items.first(Subject<TypeParam>::kMostItems);
    const TypeParam sketch = this->Filled(items);
    if (Mergeable<TypeParam>) {
      EXPECT_EQ(sketch.stats().items, items.size());
    }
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

TYPED_TEST(MergeLaws, MergingEqualsAddingBothStreams) {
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

TYPED_TEST(MergeLaws, ARefusedMergeNamesTheFieldAndChangesNothing) {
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

// Each slice gets a part of the stream, and the window must answer as one
// sketch of the live parts does.
TYPED_TEST(MergeLaws, AWindowKeepsTheLawsOfItsLiveItems) {
  using namespace std::chrono_literals;
  const Keys keys = Keys::Random(8, 10'000);
  auto window =
      Window<TypeParam>::Create(Subject<TypeParam>::kSpec, {60s, 6}).value();
  Instant now;
  for (size_t part = 0; part < 10; ++part) {
    now += 10s;
    ASSERT_OK(window.Apply(
        InputFor<TypeParam>(keys.items().subspan(1'000 * part, 1'000)), now));
    const std::string bytes = AnySketch(window).Export();
    window = *AnySketch::Import(bytes).value().template As<Window<TypeParam>>();
    EXPECT_EQ(AnySketch(window).Export(), bytes);
  }
  EXPECT_EQ(window.stats(now).items, 7'000U);
  const auto slices = window.Slices(window.window().LiveAt(now));
  ASSERT_EQ(slices.size(), 7U);
  TypeParam united = *slices[0];
  for (const TypeParam* slice : std::span(slices).subspan(1))
    ASSERT_OK(united.Merge(*slice));
  Subject<TypeParam>::ExpectWithinBound(united, keys.items().last(7'000));
  // A filter's slices, asked apart, are emptier and so better than their merge.
  if (!Filter<TypeParam>) {
    EXPECT_GE(window.stats(now).error, 0.99 * united.stats().error);
  }

  const auto twin = window;
  ASSERT_OK(window.Merge(twin, now + 10s));
  EXPECT_EQ(window.stats(now + 10s).items, 12'000U);
  EXPECT_EQ(window.stats(now + 70s).items, 0U);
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
    const auto input =
        InputFor<TypeParam>(keys.items().subspan(first % 2'000, 50));
    const uint64_t more = TypeParam::LoadOf(sketch.spec(), input).value();
    ASSERT_OK(sketch.Apply(input));
    EXPECT_LE(sketch.stats().bytes,
              more * fill.extra_per_load +
                  (fill.load + more <= fill.limit
                       ? before.bytes
                       : TypeParam::BytesAt(sketch.spec(), fill.load + more) +
                             fill.extra_bytes));
  }
}

TYPED_TEST(Laws, TruncatedOrAlteredBytesAreRefused) {
  for (const size_t count : {10, 500}) {
    const std::string bytes = this->Bytes(
        this->Filled(Keys::Random(6, count), Subject<TypeParam>::kSmall));
    for (size_t i = 0; i < bytes.size(); i += 1 + bytes.size() / 50'000 * 101) {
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
  size_t accepted = 0;
  size_t refused = 0;
  for (const size_t count : {10, 500}) {
    const std::string bytes = this->Bytes(
        this->Filled(keys.items().first(count), Subject<TypeParam>::kSmall));
    for (size_t i = 0; i < std::min<size_t>(bytes.size() - 8, 200); ++i) {
      std::string forged = bytes.substr(0, bytes.size() - 8);
      forged[i] = static_cast<char>(~forged[i]);
      forged += Encode(Checksum(forged));
      const absl::StatusOr<AnySketch> sketch = AnySketch::Import(forged);
      ++(sketch.ok() ? accepted : refused);
      if (!sketch.ok()) continue;
      EXPECT_EQ(sketch->Export(), forged);
      TypeParam typed = *sketch->As<TypeParam>();
      if constexpr (Mergeable<TypeParam>) typed.Merge(typed).IgnoreError();
      const absl::Status added = Add(typed, keys);
      EXPECT_TRUE(added.ok() || absl::IsResourceExhausted(added)) << added;
      // What it has become is a sketch that can be stored and answers the same.
      const absl::StatusOr<AnySketch> stored =
          AnySketch::Import(this->Bytes(typed));
      ASSERT_OK(stored) << i;
      EXPECT_EQ(
          Subject<TypeParam>::Answers(*stored->template As<TypeParam>(), keys),
          Subject<TypeParam>::Answers(typed, keys))
          << i;
    }
  }
  EXPECT_GT(accepted, 0U);
  // At least the envelope and the kind, in each of the two.
  EXPECT_GT(refused, 24U);
}

TYPED_TEST(Laws, BytesMatchTheGoldenFilesOnEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const size_t count : {20, Mergeable<TypeParam> ? 1'000 : 1}) {
      const Keys keys = Keys::Sequential(0, count);
      TypeParam sketch = this->Filled(keys, Subject<TypeParam>::kSmall);
      if constexpr (Mergeable<TypeParam>) {
        ASSERT_OK(sketch.Merge(std::exchange(
            sketch, this->Filled({}, Subject<TypeParam>::kSmall))));
      }
      const std::string golden = Golden(std::format(
          "export-{}/{}-{}.sketch", std::same_as<TypeParam, Histogram> ? 2 : 1,
          TypeParam::kName, count));
      EXPECT_EQ(this->Bytes(sketch), golden) << hwy::TargetName(target);
      Subject<TypeParam>::ExpectWithinBound(
          *AnySketch::Import(golden).value().template As<TypeParam>(), keys);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace sketchd
