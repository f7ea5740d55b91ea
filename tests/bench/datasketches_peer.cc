// Apache DataSketches, sized for the same error.

#include "tests/bench/local.h"

#if __has_include(<tdigest.hpp>)

#include <bloom_filter.hpp>
#include <cmath>
#include <count_min.hpp>
#include <frequent_items_sketch.hpp>
#include <hll.hpp>
#include <numbers>
#include <tdigest.hpp>
#include <theta_sketch.hpp>
#include <theta_union.hpp>

namespace sketchd::bench {
namespace {

namespace ds = datasketches;

uint8_t Log2Above(double value) {
  return static_cast<uint8_t>(std::ceil(std::log2(value)));
}

// `add(sketch, item)`, or its value; `ask(sketch)`, or `ask(sketch, item)`;
// `merge(sketch, other)`.
template <class T>
std::vector<Local> Wrap(T made, auto add, auto ask, auto merge) {
  const auto sketch = std::make_shared<T>(std::move(made));
  Local local{.library = "DataSketches",
              .prepare_merge = MergeOf(sketch, merge),
              .sketch = sketch};
  local.add = [=](const cli::Sample& sample, cli::Range range) {
    if constexpr (std::invocable<decltype(add), T&, double>) {
      for (const double value : sample.values(range)) add(*sketch, value);
    } else {
      for (const std::string_view item : sample.items(range))
        add(*sketch, item);
    }
  };
  if constexpr (std::invocable<decltype(ask), T&>) {
    local.ask_whole = [=] { return static_cast<double>(ask(*sketch)); };
  } else {
    local.ask_each = [=](Items items) {
      size_t sum = 0;
      for (const std::string_view item : items) sum += ask(*sketch, item);
      return sum;
    };
  }
  return {local};
}

}  // namespace

std::vector<Local> DataSketchesPeers(const std::string& kind,
                                     const Size& size) {
  using View = std::string_view;
  const auto update = [](auto& sketch, View item) {
    sketch.update(item.data(), item.size());
  };
  const auto estimate = [](auto& sketch) { return sketch.get_estimate(); };
  const auto merge = [](auto& into, const auto& from) { into.merge(from); };

  if (kind == "Bloom") {
    return Wrap(
        ds::bloom_filter::builder::create_by_accuracy(size.capacity, 1e-4,
                                                      /*seed=*/1),
        update,
        [](auto& filter, View item) {
          return filter.query(item.data(), item.size());
        },
        [](auto& into, const auto& from) { into.union_with(from); });
  }
  if (kind == "Count-Min") {
    return Wrap(
        ds::count_min_sketch<uint64_t>(
            5, std::ceil(std::numbers::e / size.count_error)),
        [](auto& counts, View item) {
          counts.update(item.data(), item.size(), 1);
        },
        [](auto& counts, View item) {
          return counts.get_estimate(item.data(), item.size());
        },
        merge);
  }
  if (kind == "HyperLogLog") {
    const uint8_t bits = std::min<uint8_t>(
        Log2Above(std::pow(1.04 / size.distinct_error, 2)), 21);
    return Wrap(ds::hll_sketch(bits, ds::HLL_8), update, estimate,
                [bits](auto& into, const auto& from) {
                  ds::hll_union both(bits);
                  both.update(std::move(into));
                  both.update(from);
                  into = both.get_result(ds::HLL_8);
                });
  }
  if (kind == "Top-K") {
    // Its error is 3.5 over the table's size.
    return Wrap(
        ds::frequent_items_sketch<std::string>(
            Log2Above(3.5 * 20 * static_cast<double>(size.k))),
        [buffer = std::make_shared<std::string>()](auto& top, View item) {
          top.update(buffer->assign(item));
        },
        [](auto& top) {
          return top.get_frequent_items(ds::NO_FALSE_NEGATIVES).size();
        },
        merge);
  }
  if (kind == "t-digest") {
    return Wrap(
        ds::tdigest<double>(size.compression),
        [](auto& digest, double value) { digest.update(value); },
        [](auto& digest) { return digest.get_quantile(0.99); }, merge);
  }
  if (kind == "MinHash") {
    const uint8_t bits =
        Log2Above(0.25 / size.similarity_error / size.similarity_error);
    return Wrap(ds::update_theta_sketch::builder().set_lg_k(bits).build(),
                update, estimate, [bits](const auto& into, const auto& from) {
                  ds::theta_union both =
                      ds::theta_union::builder().set_lg_k(bits).build();
                  both.update(into);
                  both.update(from);
                  both.get_result(/*ordered=*/false);
                });
  }
  return {};
}

}  // namespace sketchd::bench

#else

std::vector<sketchd::bench::Local> sketchd::bench::DataSketchesPeers(
    const std::string& /*kind*/, const Size& /*size*/) {
  return {};
}

#endif
