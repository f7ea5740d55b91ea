// One face for a sketch of any library, in process. It needs only the standard
// library, since the peers are built apart.

#ifndef SKETCHD_TESTS_BENCH_LOCAL_H_
#define SKETCHD_TESTS_BENCH_LOCAL_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/sample.h"

namespace sketchd::bench {

// What a sketch is asked to hold, in terms that each contender can follow.
struct Size {
  size_t capacity;          // Of a filter, at an error of 1e-4.
  double count_error;       // Of a Count-Min, at a confidence of 0.99.
  double distinct_error;    // Of a HyperLogLog.
  size_t k;                 // Of a top-K.
  size_t compression;       // Of a t-digest.
  double similarity_error;  // Of a MinHash.
};

// What a kind cannot do is empty.
struct Local {
  std::string library;
  std::function<void(const cli::Sample&, cli::Range)> add;
  // Returns how many are present, or the sum of their counts.
  std::function<size_t(Items)> ask_each;
  std::function<double()> ask_whole;
  // Makes a copy, and returns the job of merging `other` into it.
  std::function<std::function<void()>(const Local& other)> prepare_merge;
  std::shared_ptr<void> sketch;
};

// Empty sketches of that kind, at equal error. None if the build was not given
// the headers.
std::vector<Local> BoostPeers(const std::string& kind, const Size& size);
std::vector<Local> DataSketchesPeers(const std::string& kind, const Size& size);

// For prepare_merge: `merge(copy, other)`.
template <class T>
auto MergeOf(std::shared_ptr<T> sketch, auto merge) {
  return [=](const Local& other) -> std::function<void()> {
    return [=, copy = std::make_shared<T>(*sketch),
            source = std::static_pointer_cast<T>(other.sketch)] {
      merge(*copy, *source);
    };
  };
}

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_LOCAL_H_
