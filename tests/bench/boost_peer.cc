#include "tests/bench/boost_peer.h"

#if __has_include(<boost/bloom.hpp>)

#include <boost/bloom.hpp>
#include <memory>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sketchd::bench {
namespace {

struct Xxh3 {
  using is_avalanching = std::true_type;
  size_t operator()(std::string_view item) const {
    return XXH3_64bits(item.data(), item.size());
  }
};

template <size_t kRounds, class Subfilter, size_t kStride>
PeerFilter Create(size_t bits) {
  const auto filter =
      std::make_shared<boost::bloom::filter<std::string_view, kRounds,
                                            Subfilter, kStride, Xxh3>>(bits);
  return {[filter](Items items) { filter->insert(items.begin(), items.end()); },
          [filter](Items items) {
            size_t present = 0;
            filter->may_contain(items.begin(), items.end(),
                                [&](auto&, bool found) { present += found; });
            return present;
          }};
}

}  // namespace

std::vector<PeerLayout> BoostLayouts() {
  using boost::bloom::block;
  using boost::bloom::fast_multiblock64;
  return {{"Boost.Bloom 2 x fast_multiblock64<6>",
           Create<2, fast_multiblock64<6>, 1>},
          {"Boost.Bloom 3 x fast_multiblock64<4>",
           Create<3, fast_multiblock64<4>, 0>},
          {"Boost.Bloom 2 x block<uint64_t[8], 6>",
           Create<2, block<uint64_t[8], 6>, 0>}};
}

}  // namespace sketchd::bench

#else

std::vector<sketchd::bench::PeerLayout> sketchd::bench::BoostLayouts() {
  return {};
}

#endif
