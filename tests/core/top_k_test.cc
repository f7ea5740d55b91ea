#include "core/sketch/top_k.h"

#include <algorithm>
#include <random>
#include <set>
#include <unordered_map>

#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd {
namespace {

using testing::ElementsAre;
using Row = Ranking::Row;
using Weights = std::vector<uint64_t>;

TopK TopKOf(TopKSpec spec, Items items, const Weights& weights = {}) {
  TopK sketch = TopK::Create(spec).value();
  EXPECT_OK(sketch.Add(items, weights));
  return sketch;
}

TEST(TopK, FindsTheDictionarysTopHundredWholeOrMerged) {
  const Keys words = Keys::DictionaryWords();
  std::unordered_map<std::string_view, uint64_t> truth;
  for (const std::string_view word : words.items()) ++truth[word];
  std::vector<uint64_t> counts;
  counts.reserve(truth.size());
  for (const auto& [word, count] : truth) counts.push_back(count);
  std::ranges::sort(counts, std::greater());

  TopK merged = TopKOf({}, words.items().first(words.size() / 2));
  ASSERT_OK(merged.Merge(TopKOf({}, words.items().subspan(words.size() / 2))));
  for (const TopK& sketch : {TopKOf({}, words), merged}) {
    const std::vector<Row> rows = sketch.Top(100).rows;
    ASSERT_EQ(rows.size(), 100U);
    for (size_t place = 0; place < rows.size(); ++place) {
      const Row& row = rows[place];
      const uint64_t count = truth.at(row.item);
      EXPECT_GE(count, counts[99]) << row.item;
      EXPECT_TRUE(row.lower <= count && count <= row.upper) << row.item;
      EXPECT_TRUE(!row.certain || count == counts[place]) << row.item;
    }
    EXPECT_TRUE(rows[0].certain);
  }
}

TEST(TopK, AnItemThatIsSecondEverywhereWinsTheMerge) {
  std::vector<std::string_view> winners = {"a", "b", "c"};
  do {
    TopK all = TopKOf({.k = 1}, {});
    for (const std::string_view winner : winners) {
      ASSERT_OK(all.Merge(TopKOf({.k = 1}, {{winner, "x"}}, {10, 9})));
    }
    EXPECT_THAT(all.Top(1).rows, ElementsAre(Row{"x", 27, 27, true}));
  } while (std::ranges::next_permutation(winners).found);
}

TEST(TopK, ALateItemHasAGapAndAnUnsurePlace) {
  TopK sketch = TopKOf({.k = 2}, {{"early"}}, {50});
  ASSERT_OK(sketch.Add(Keys::Sequential(0, 20'000)));
  ASSERT_OK(sketch.Add({{"late"}}, Weights{49}));
  const auto gap = static_cast<uint64_t>(sketch.stats().error);
  EXPECT_LE(gap, 20'099U / 1'000);
  EXPECT_THAT(sketch.Top(2).rows,
              ElementsAre(Row{"early", 50, 50, false},
                          Row{"late", 49, 49 + gap, false}));
}

TEST(TopK, TiesAreKeptAndNotAllDropped) {
  const Keys keys = Keys::Sequential(0, 4'000);
  TopK sketch = TopKOf({}, keys, Weights(keys.size(), 1'000));
  ASSERT_OK(sketch.Add({{"light"}}));
  EXPECT_THAT(sketch.Top(1).rows, ElementsAre(Row{"0", 1'000, 1'000, false}));
}

TEST(TopK, RefusesBadInputWithoutChanging) {
  TopK sketch = TopKOf({}, {{"a"}});
  EXPECT_TRUE(Fails(sketch.Add({{"b", std::string(1'025, 'x')}}),
                    Code::kInvalidArgument));
  EXPECT_TRUE(
      Fails(sketch.Add({{"b"}}, Weights{UINT64_MAX}), Code::kOutOfRange));
  EXPECT_THAT(sketch.Top(5).rows, ElementsAre(Row{"a", 1, 1, true}));
  EXPECT_TRUE(
      Fails(TopK::Create({.k = 0}), Code::kInvalidArgument, "k must be"));
}

// Ranking the whole table after every add is the slow way to the same answers.
TEST(TopK, SaysWhatEachAddPushesOutAndWhatLeads) {
  std::mt19937_64 random(1);
  TopK watched = TopK::Create({.k = 5}).value();
  TopK plain = watched;
  const auto leaders = [&] {
    std::set<std::string> items;
    for (const Row& row : plain.Top(5).rows) items.insert(row.item);
    return items;
  };
  size_t departures = 0;
  // Heavy items come late, so that the table is halved while none stands out.
  for (size_t i = 0; i < 2'300; ++i) {
    const std::string item =
        std::to_string(i < 2'100 ? 9'999 - i : random() % 20);
    const WeightedItems input =
        WeightedItems::Of({{item}}, {{i < 2'100 ? 1 : random() % 3}}, false);
    const bool looks = i < 20 || i > 1'980;
    const std::set<std::string> before =
        looks ? leaders() : std::set<std::string>();
    ASSERT_OK(plain.Apply(input));
    const Departures left = watched.ApplyAndWatch(input).value();
    if (!looks) continue;
    std::set<std::string> after = leaders();
    std::set<std::string> expected;
    std::ranges::set_difference(before, after,
                                std::inserter(expected, expected.end()));
    // An item that is dropped just as it comes in was never seen to lead.
    std::set<std::string> told(std::from_range, left.items);
    told.erase(item);
    ASSERT_EQ(told, expected) << i;
    ASSERT_THAT(left.counts, ElementsAre(left.items.size()));
    departures += told.size();
    for (const TopK* sketch : {&watched, &plain})
      ASSERT_EQ(TopK::Tally({{sketch}}, input).in_top[0], after.contains(item))
          << i;
  }
  EXPECT_GT(departures, 100U);
  EXPECT_EQ(watched.Top(5).rows, plain.Top(5).rows);
}

TEST(TopK, TalliesAUnion) {
  const TopK a = TopKOf({.k = 1}, {{"x", "y"}}, {3, 2});
  const TopK b = TopKOf({.k = 1}, {{"y"}}, {2});
  const Tallies tallies =
      TopK::Tally({{&a, &b}}, WeightedItems::Of({{"x", "y", "z"}}, {}, false));
  EXPECT_THAT(tallies.counts, ElementsAre(3, 4, 0));
  EXPECT_THAT(tallies.in_top, ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace sketchd
