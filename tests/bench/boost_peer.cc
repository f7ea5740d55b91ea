// The fastest layouts of Boost.Bloom that reach 1e-4 at 20 bits a key, with
// bulk calls and XXH3.

#include "tests/bench/local.h"

#if __has_include(<boost/bloom.hpp>)

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <boost/bloom.hpp>

namespace sketchd::bench {
namespace {

struct Xxh3 {
  using is_avalanching = std::true_type;
  size_t operator()(std::string_view item) const {
    return XXH3_64bits(item.data(), item.size());
  }
};

template <size_t kRounds, class Subfilter, size_t kStride>
Local BoostFilter(const Size& size) {
  const auto filter = std::make_shared<boost::bloom::filter<
      std::string_view, kRounds, Subfilter, kStride, Xxh3>>(20 * size.capacity);
  return {
      .library = "Boost.Bloom " + std::to_string(kRounds) + "/" +
                 std::to_string(kStride),
      .add =
          [=](const cli::Sample& sample, cli::Range range) {
            const Items items = sample.items(range);
            filter->insert(items.begin(), items.end());
          },
      .ask_each =
          [=](Items items) {
            size_t present = 0;
            filter->may_contain(items.begin(), items.end(),
                                [&](auto&, bool found) { present += found; });
            return present;
          },
      .prepare_merge =
          MergeOf(filter, [](auto& into, const auto& from) { into |= from; }),
      .sketch = filter};
}

}  // namespace

std::vector<Local> BoostPeers(const std::string& kind, const Size& size) {
  using boost::bloom::block;
  using boost::bloom::fast_multiblock64;
  if (kind != "Bloom") return {};
  return {BoostFilter<2, fast_multiblock64<6>, 1>(size),
          BoostFilter<3, fast_multiblock64<4>, 0>(size),
          BoostFilter<2, block<uint64_t[8], 6>, 0>(size)};
}

}  // namespace sketchd::bench

#else

std::vector<sketchd::bench::Local> sketchd::bench::BoostPeers(
    const std::string& /*kind*/, const Size& /*size*/) {
  return {};
}

#endif
