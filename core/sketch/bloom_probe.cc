#include "core/sketch/bloom_probe.h"

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <functional>
#include <type_traits>
#include <utility>

#include "core/sketch/pipeline.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sketch/bloom_probe.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sketchd::bloom::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Narrow CPUs take a block in several steps.
using Tag = hn::CappedTag<uint64_t, kLanes>;
using Vector = hn::Vec<Tag>;

// How many items ahead blocks are fetched: enough to hide a cache miss.
constexpr size_t kAhead = 32;

// The 28 ways to pick six lanes of eight, as a 1 in each picked lane. Four come
// twice, so that five bits can choose and every lane is still as likely.
alignas(kBlockBytes) constexpr auto kLanePicks = [] {
  std::array<std::array<uint64_t, kLanes>, 32> picks{};
  size_t next = 0;
  const auto add_without = [&](size_t first, size_t second) {
    picks[next].fill(1);
    picks[next][first] = picks[next][second] = 0;
    ++next;
  };
  for (size_t a = 0; a < kLanes; ++a) {
    for (size_t b = a + 1; b < kLanes; ++b) add_without(a, b);
  }
  for (size_t a = 0; a < kLanes; a += 2) add_without(a, a + 1);
  return picks;
}();

// Each round uses two hashes, so it starts two stirs after the one before.
constexpr auto kRoundFactors = [] {
  std::array<Hash, kMaxRounds> factors = {1};
  for (size_t i = 1; i < kMaxRounds; ++i)
    factors[i] = Stir(Stir(factors[i - 1]));
  return factors;
}();

// What one round of one item touches.
template <class Lane>
struct Visit {
  // Also starts to fetch the block.
  HWY_INLINE static Visit For(Hash hash, uint32_t round, Lane* lanes,
                              uint64_t blocks) {
    const Hash round_hash = hash * kRoundFactors[round];
    Lane* block = lanes + Reduce(round_hash, blocks) * kLanes;
    __builtin_prefetch(block);
    // The high bits chose the block; stirring spreads the rest over all 64.
    return {block, Stir(round_hash)};
  }

  HWY_INLINE Vector Bits(size_t lane) const {
    alignas(kBlockBytes) static constexpr uint64_t kShifts[] = {16, 22, 28, 34,
                                                                40, 46, 52, 58};
    const Tag tag;
    const auto& picked = kLanePicks[(choices >> 6) % kLanePicks.size()];
    const Vector places =
        hn::Set(tag, choices) >> hn::Load(tag, kShifts + lane);
    return hn::Load(tag, &picked[lane]) << hn::And(places, hn::Set(tag, 63));
  }

  // Returns the bits that are not set, and sets them unless Lane is const.
  HWY_INLINE Vector Touch() const {
    const Tag tag;
    Vector missing = hn::Zero(tag);
    const Visit visit = *this;  // A copy that the stores below cannot alias.
    for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(tag)) {
      const Vector before = hn::Load(tag, visit.block + lane);
      const Vector bits = visit.Bits(lane);
      missing |= hn::AndNot(before, bits);
      if constexpr (!std::is_const_v<Lane>) {
        hn::Store(hn::Or(before, bits), tag, visit.block + lane);
      }
    }
    return missing;
  }

  Lane* block;
  uint64_t choices;  // 5 bits pick the lanes, and 6 for each lane its bit.
};

HWY_INLINE bool IsZero(Vector vector) {
  return hn::AllTrue(Tag(), hn::Eq(vector, hn::Zero(Tag())));
}

// Goes round by round, dropping hashes as they fail: the first round rejects
// nearly all absent items, so they cost one cache miss and not one a round.
[[gnu::flatten]] void ProbeImpl(const Stage& stage, std::span<const Hash> all,
                                uint8_t* found) {
  constexpr size_t kGroup = 1024;
  const uint64_t* lanes = stage.lanes.data();
  const Layout layout = stage.layout;
  std::array<uint32_t, kGroup> alive;

  for (size_t first = 0; first < all.size(); first += kGroup) {
    const Hash* hashes = &all[first];
    size_t count = std::min(kGroup, all.size() - first);
    const auto sift = [&](uint32_t round, auto index_of) {
      Pipeline<kAhead>(
          std::exchange(count, 0),
          [&](size_t i) {
            return Visit<const uint64_t>::For(hashes[index_of(i)], round, lanes,
                                              layout.blocks);
          },
          [&](size_t i, const Visit<const uint64_t>& visit) {
            alive[count] = static_cast<uint32_t>(index_of(i));
            count += IsZero(visit.Touch());
          });
    };
    sift(0, std::identity());
    for (uint32_t round = 1; round < layout.rounds; ++round) {
      sift(round, [&](size_t i) { return alive[i]; });
    }
    for (size_t i = 0; i < count; ++i) found[first + alive[i]] = 1;
  }
}

HWY_INLINE size_t CountClear(std::span<const uint8_t> flags) {
  const hn::ScalableTag<uint8_t> tag;
  size_t clear = 0;
  size_t i = 0;
  for (; i + hn::Lanes(tag) <= flags.size(); i += hn::Lanes(tag)) {
    clear +=
        hn::CountTrue(tag, hn::Eq(hn::LoadU(tag, &flags[i]), hn::Zero(tag)));
  }
  return clear + std::ranges::count(flags.subspan(i), 0);
}

template <size_t kRounds>
[[gnu::flatten]] void InsertInRounds(Stage& stage, std::span<const Hash> hashes,
                                     uint8_t* found) {
  using Visits = std::array<Visit<uint64_t>, kRounds>;
  uint64_t* lanes = stage.lanes.data();
  const uint64_t blocks = stage.layout.blocks;
  Pipeline<kAhead>(
      hashes.size(),
      [&](size_t i) {
        Visits visits;
        for (uint32_t round = 0; round < kRounds; ++round) {
          visits[round] = Visit<uint64_t>::For(hashes[i], round, lanes, blocks);
        }
        return visits;
      },
      [&](size_t i, const Visits& visits) {
        if (found[i] != 0) return;
        Vector missing = hn::Zero(Tag());
        for (const auto& visit : visits) missing |= visit.Touch();
        found[i] = IsZero(missing);
      });
  stage.load += CountClear({found, hashes.size()});
}

// A constant number of rounds lets the compiler unroll them.
void InsertImpl(Stage& stage, std::span<const Hash> hashes, uint8_t* found) {
  boost::mp11::mp_with_index<kMaxRounds>(
      stage.layout.rounds - 1,
      [&](auto index) { InsertInRounds<index + 1>(stage, hashes, found); });
}

// Also stores the union, unless Lane is const.
template <class Lane>
HWY_INLINE uint64_t CountUnion(std::span<Lane> ours, const uint64_t* theirs) {
  const Tag tag;
  Vector counts = hn::Zero(tag);
  for (size_t i = 0; i < ours.size(); i += hn::Lanes(tag)) {
    const Vector both =
        hn::Or(hn::Load(tag, &ours[i]), hn::Load(tag, &theirs[i]));
    counts += hn::PopulationCount(both);
    if constexpr (!std::is_const_v<Lane>) hn::Store(both, tag, &ours[i]);
  }
  return hn::GetLane(hn::SumOfLanes(tag, counts));
}

uint64_t CountUnionBitsImpl(const Stage& a, const Stage& b) {
  return CountUnion(std::span(a.lanes), b.lanes.data());
}

uint64_t UniteBitsImpl(Stage& into, const Stage& from) {
  return CountUnion(std::span(into.lanes), from.lanes.data());
}

}  // namespace
}  // namespace sketchd::bloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sketchd::bloom {

HWY_EXPORT(ProbeImpl);
HWY_EXPORT(InsertImpl);
HWY_EXPORT(CountUnionBitsImpl);
HWY_EXPORT(UniteBitsImpl);

void Probe(const Stage& stage, std::span<const Hash> hashes, uint8_t* found) {
  HWY_DYNAMIC_DISPATCH(ProbeImpl)(stage, hashes, found);
}

void Insert(Stage& stage, std::span<const Hash> hashes, uint8_t* found) {
  HWY_DYNAMIC_DISPATCH(InsertImpl)(stage, hashes, found);
}

uint64_t CountUnionBits(const Stage& a, const Stage& b) {
  return HWY_DYNAMIC_DISPATCH(CountUnionBitsImpl)(a, b);
}

uint64_t UniteBits(Stage& into, const Stage& from) {
  return HWY_DYNAMIC_DISPATCH(UniteBitsImpl)(into, from);
}

}  // namespace sketchd::bloom
#endif
