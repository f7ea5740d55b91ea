#include "core/blocklist/compact_filter.h"

#include <random>
#include <set>

#include "core/base/checksum.h"
#include "core/blocklist/filter_history.h"
#include "tests/support/checks.h"
#include "tests/support/keys.h"

namespace sketchd::blocklist {
namespace {

Prefixes RandomPrefixes(uint64_t seed, size_t count, uint64_t bits = 40) {
  Prefixes prefixes = RandomHashes(seed, count);
  for (uint64_t& prefix : prefixes) prefix >>= 64 - bits;
  std::ranges::sort(prefixes);
  prefixes.erase(std::ranges::unique(prefixes).begin(), prefixes.end());
  return prefixes;
}

TEST(PrefixSet, AgreesWithAPlainSetAtAnyWidthAndFill) {
  for (const uint64_t bits : {12, 13, 20, 40, 56}) {
    PrefixSet set(bits);
    std::set<uint64_t> model;
    const uint64_t last = (uint64_t{1} << bits) - 1;
    for (const Prefixes& toggled :
         {Prefixes{0, 1, 2, last}, RandomPrefixes(1, 300, bits),
          RandomPrefixes(2, 100'000, bits), RandomPrefixes(2, 99'000, bits)}) {
      set.Toggle(toggled);
      for (const uint64_t prefix : toggled) {
        if (!model.insert(prefix).second) model.erase(prefix);
      }
      ASSERT_EQ(set.size(), model.size());
      for (const uint64_t prefix : toggled) {
        for (const uint64_t near :
             {prefix, prefix ^ 1, prefix ^ 1 << 11, last - prefix}) {
          ASSERT_EQ(set.Contains(set.FirstKeyOf(near) + 7),
                    model.contains(near))
              << bits << " " << near;
        }
      }
    }
  }
}

TEST(CompactFilter,
     TenMillionRulesTakeUnder24MegabytesAndChangesUnder200Kilobytes) {
  CompactFilter filter;
  filter.Advance(RandomPrefixes(1, 10'000'000), 1);
  const std::string whole = filter.Whole();
  EXPECT_LE(whole.size(), 24'000'000U);
  EXPECT_LE(filter.prefixes().bytes(), 24'000'000U);
  size_t hits = 0;
  for (const Hash key : RandomHashes(2, 10'000'000))
    hits += filter.prefixes().Contains(key);
  EXPECT_NEAR(hits, 91, 4 * std::sqrt(91));

  CompactFilter copy;
  ASSERT_OK(copy.Apply(whole));
  FilterHistory history;
  for (const Version from : {1, 2}) {
    const Prefixes toggled = RandomPrefixes(from, 10'000);
    filter.Advance(toggled, from + 1);
    history.Record(from, toggled, filter.prefixes().size());
  }
  const std::string delta = filter.Update(1, history.TogglesSince(1).value());
  EXPECT_LE(delta.size(), 200'000U);
  ASSERT_OK(copy.Apply(delta));
  EXPECT_TRUE(copy.Whole() == filter.Whole());
}

TEST(CompactFilter, ABadUpdateChangesNothing) {
  CompactFilter filter;
  filter.Advance(RandomPrefixes(1, 20), 1);
  CompactFilter copy = filter;
  CompactFilter other;
  other.Advance(RandomPrefixes(2, 20), 1);
  const std::string before = copy.Whole();
  EXPECT_EQ(Golden("filter-1/whole"), before);

  FilterHistory history;
  filter.Advance(RandomPrefixes(3, 5), 2);
  history.Record(1, RandomPrefixes(3, 5), filter.prefixes().size());
  const std::string delta = filter.Update(1, history.TogglesSince(1).value());
  EXPECT_TRUE(Fails(other.Apply(delta), Code::kDataLoss, "another filter"));
  for (size_t i = 0; i < delta.size(); ++i) {
    std::string altered = delta;
    altered[i] = static_cast<char>(~altered[i]);
    ASSERT_TRUE(Fails(copy.Apply(altered), Code::kDataLoss)) << i;
    ASSERT_TRUE(Fails(copy.Apply(delta.substr(0, i)), Code::kDataLoss)) << i;
    // Past the checksum, it must be refused or give the right prefixes.
    altered.resize(altered.size() - 8);
    CompactFilter forged = copy;
    if (forged.Apply(altered + Encode(Checksum(altered))).ok()) {
      EXPECT_EQ(forged.prefixes().digest(), filter.prefixes().digest());
    }
  }
  EXPECT_EQ(copy.Whole(), before);
  EXPECT_EQ(history.TogglesSince(7), std::nullopt);
}

}  // namespace
}  // namespace sketchd::blocklist
