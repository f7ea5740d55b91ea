#include "core/sketch/count_min.h"

#include <algorithm>
#include <format>
#include <random>
#include <unordered_map>

#include "core/base/checksum.h"
#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd {
namespace {

using testing::ElementsAre;
using Weights = std::vector<uint64_t>;

// The textbook sketch: 32-bit cells, every row raised by every add.
class PlainSketch {
 public:
  PlainSketch(uint64_t bytes, uint64_t depth)
      : rows_(depth, std::vector<uint32_t>(bytes / 4 / depth)) {}

  // Adds `weight` and returns the estimate.
  uint32_t Add(Hash hash, uint32_t weight) {
    uint32_t lowest = UINT32_MAX;
    for (size_t row = 0; row < rows_.size(); ++row) {
      uint32_t& cell =
          rows_[row][Checksum(Encode(hash), row) % rows_[row].size()];
      lowest = std::min(lowest, cell += weight);
    }
    return lowest;
  }

 private:
  std::vector<std::vector<uint32_t>> rows_;
};

TEST(CountMin, OvercountsRealTextFarLessThanAPlainSketchOfTheSameBytes) {
  const Hashes words = HashItems(Keys::DictionaryWords(), false);
  std::unordered_map<Hash, uint32_t> truth;
  for (const Hash word : words) ++truth[word];

  for (const double error : {1e-3, 1e-4, 1e-5}) {
    CountMin ours = CountMin::Create({.error = error}).value();
    ASSERT_OK(ours.Apply({words}));
    PlainSketch plain(ours.stats().bytes, ours.shape().depth);
    for (const auto& [word, count] : truth) plain.Add(word, count);

    double our_excess = 0;
    double plain_excess = 0;
    for (const auto& [word, count] : truth) {
      const uint64_t estimate = CountMin::Ask({{&ours}}, {word}).estimates[0];
      ASSERT_GE(estimate, count);
      our_excess += estimate - count;
      plain_excess += plain.Add(word, 0) - count;
    }
    EXPECT_LE(our_excess / plain_excess, 0.6) << error;
    RecordProperty(std::format("ratio_at_{}", error),
                   FormatNumber(our_excess / plain_excess));
  }
}

TEST(CountMin, IsSizedFromErrorAndConfidence) {
  const CountMin sketch = CountMin::Create({1e-5, 0.99}).value();
  EXPECT_EQ(sketch.shape().width, 271'829U);
  EXPECT_EQ(sketch.shape().depth, 5U);
  EXPECT_EQ(sketch.stats().bytes, 271'829U * 5 * 2);
  EXPECT_EQ(CountMin::Create({0.1, 0.99999})->shape().depth, 12U);
  for (const double confidence : {0.0, 1.0, 0.999999}) {
    EXPECT_TRUE(Fails(CountMin::Create({.confidence = confidence}),
                      Code::kInvalidArgument, "confidence"));
  }
}

TEST(CountMin, CellsWidenInsteadOfWrapping) {
  CountMin sketch = CountMin::Create({.error = 1e-3}).value();
  const uint64_t narrow = sketch.stats().bytes;
  ASSERT_OK(sketch.Add({{"a", "b"}}, Weights{65'535, 3}));
  EXPECT_EQ(sketch.stats().bytes, narrow);
  ASSERT_OK(sketch.Add({{"b", "a", "b"}}));
  EXPECT_EQ(sketch.stats().bytes, 2 * narrow);
  ASSERT_OK(sketch.Add({{"c", "c"}}, Weights{UINT32_MAX, UINT32_MAX}));
  EXPECT_EQ(sketch.stats().bytes, 4 * narrow);
  EXPECT_THAT(sketch.Count({{"a", "b", "c", "d"}}).estimates,
              ElementsAre(65'536, 5, 8'589'934'590, 0));
}

TEST(CountMin, NeverUndercountsThroughMergesOfEveryWidth) {
  const Keys keys = Keys::Sequential(0, 300);
  std::mt19937_64 random(1);
  CountMin all = CountMin::Create({.error = 0.05}).value();
  Weights truth(keys.size());
  for (const int bits : {4, 11, 11, 11, 26, 4, 27, 27, 27, 40, 4}) {
    Weights weights(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      truth[i] += weights[i] = random() >> (64 - bits);
    }
    CountMin part = CountMin::Create({.error = 0.05}).value();
    ASSERT_OK(part.Add(keys, weights));
    ASSERT_OK(all.Merge(part));
    ASSERT_THAT(all.Count(keys).estimates,
                testing::Pointwise(testing::Ge(), truth));
  }
}

TEST(CountMin, RefusesBadWeightsWithoutChanging) {
  CountMin sketch = CountMin::Create({.error = 0.01}).value();
  ASSERT_OK(sketch.Add({{"a"}}, Weights{UINT64_MAX - 1}));
  EXPECT_TRUE(Fails(sketch.Add({{"b", "c"}}), Code::kOutOfRange));
  EXPECT_TRUE(Fails(sketch.Merge(sketch), Code::kOutOfRange));
  EXPECT_TRUE(Fails(sketch.Add({{"b", "c"}}, Weights{1}),
                    Code::kInvalidArgument, "1 weights for 2 items"));
  EXPECT_THAT(sketch.Count({{"a", "b"}}).estimates,
              ElementsAre(UINT64_MAX - 1, 0));
  EXPECT_EQ(sketch.stats().items, 1U);
}

TEST(CountMin, HasTheShapeThatIsAskedForOrOneAsGood) {
  for (const uint64_t width : {1, 3, 7, 1'000, 2'719, 65'536}) {
    for (const uint64_t depth : {1, 2, 5, 11, 12, 13, 20, 64}) {
      const CountMin::Shape shape =
          CountMin::Create(CountMin::SpecFor({width, depth}))->shape();
      if (width >= 3 && depth <= 12) {
        EXPECT_EQ(std::pair(shape.width, shape.depth), std::pair(width, depth));
      }
      const double row_fails =
          0.5 * static_cast<double>(width) / static_cast<double>(shape.width);
      EXPECT_LE(std::pow(row_fails, shape.depth),
                std::pow(0.5, depth) * (1 + 1e-9))
          << width << " by " << depth;
    }
  }
}

}  // namespace
}  // namespace sketchd
