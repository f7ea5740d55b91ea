#ifndef SKETCHD_TESTS_BENCH_BOOST_PEER_H_
#define SKETCHD_TESTS_BENCH_BOOST_PEER_H_

#include <functional>
#include <string>
#include <vector>

#include "core/sketch/hash.h"

namespace sketchd::bench {

struct PeerFilter {
  std::function<void(Items)> add;
  std::function<size_t(Items)> count_present;
};

struct PeerLayout {
  std::string name;
  std::function<PeerFilter(size_t bits)> create;
};

// The fastest layouts of Boost.Bloom that reach 1e-4 at 20 bits a key, with
// bulk calls and XXH3. None if the build was not given its headers.
std::vector<PeerLayout> BoostLayouts();

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_BOOST_PEER_H_
