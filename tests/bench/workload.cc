#include "tests/bench/workload.h"

#include <absl/strings/str_split.h>

#include <format>

namespace sketchd::bench {
namespace {

template <class T>
std::vector<T> Picked(std::vector<T> all, const std::string& names) {
  const std::vector<std::string> wanted = absl::StrSplit(names, ',');
  std::erase_if(all, [&](const T& one) {
    return !names.empty() && std::ranges::count(wanted, one.name) == 0;
  });
  return all;
}

// The other shapes take more memory, or longer to make.
size_t CountFor(cli::KeyShape shape, size_t keys) {
  return shape == cli::KeyShape::kUrl ? keys : keys / 4;
}

}  // namespace

Case Workload::Usual() const {
  return {"Usual",
          {settings_.keys, 1e-5, 0.02, 100, 200, 0.01},
          cli::KeyShape::kUrl,
          {.items = settings_.keys, .time_limit = std::chrono::seconds(1)}};
}

std::vector<Case> Workload::Cases() const {
  std::vector<Case> cases = {Usual()};
  const auto vary = [&](const std::string& name) -> Case& {
    Case& one = cases.emplace_back(Usual());
    one.name = name;
    one.load.time_limit = Duration(200);
    return one;
  };
  for (const size_t per_call : {1, 100, 10'000})
    vary(std::format("{} a call", per_call)).load.per_call = per_call;
  using enum cli::KeyShape;
  for (const auto& [name, shape] :
       {std::pair{"Short", kShort}, {"Long", kLong}, {"Skewed", kSkewed}}) {
    Case& one = vary(name);
    one.keys = shape;
    one.size.capacity = one.load.items = CountFor(shape, settings_.keys);
  }
  Case& small = vary("Small");
  small.load.items = std::min<size_t>(200'000, settings_.keys);
  small.size = {small.load.items, 1e-3, 0.05, 50, 100, 0.05};
  vary("Huge").size = {10 * settings_.keys, 3e-7, 0.001, 10'000, 10'000, 0.001};
  vary("256 in flight").load.in_flight = 256;
  vary("8 in flight").load.in_flight = 8;
  vary("Blocking").load.in_flight = 1;
  return Picked(std::move(cases), settings_.cases);
}

std::vector<Kind> Workload::Kinds(const Size& size) const {
  return Picked<Kind>(
      {{"Bloom", {BloomSpec{size.capacity}}},
       {"Count-Min", {CountMinSpec{size.count_error}}},
       {"Cuckoo", {CuckooSpec{size.capacity}}},
       {"HyperLogLog", {HllSpec{size.distinct_error}}},
       {"Top-K", {TopKSpec{size.k}}},
       {"t-digest", {TDigestSpec{size.compression}}},
       {"Histogram", {HistogramSpec()}},
       {"MinHash", {MinHashSpec{size.similarity_error}}},
       {"LSH", {LshSpec()}},
       {"Bloom window",
        {BloomSpec{size.capacity}, WindowSpec{std::chrono::hours(1)}}}},
      settings_.kinds);
}

const Sample& Workload::SampleFor(const Case& one, Sample::Purpose purpose) {
  return samples_
      .try_emplace({one.keys, purpose}, one.keys,
                   CountFor(one.keys, settings_.keys), purpose)
      .first->second;
}

}  // namespace sketchd::bench
