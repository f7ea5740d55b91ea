#include "core/sketch/centroids.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "core/base/sort.h"

namespace sketchd {
namespace {

// Numbers in the same order as the values, and back.
uint64_t SortKey(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  return bits ^ (bits >> 63 | INT64_MIN);
}
double ValueOfKey(uint64_t key) {
  const auto bits = static_cast<int64_t>(key);
  return std::bit_cast<double>(bits ^ (~bits >> 63 | INT64_MIN));
}

void JoinEqualValues(Centroids& sorted) {
  const auto equal = [](const Centroid& a, const Centroid& b) {
    return a.mean == b.mean && !a.mixed() && !b.mixed();
  };
  auto last = std::ranges::adjacent_find(sorted, equal);
  if (last == sorted.end()) return;
  for (const Centroid& next : std::span(last + 1, sorted.end())) {
    equal(*last, next) ? void(last->weight_and_mark += next.weight())
                       : void(*++last = next);
  }
  sorted.erase(last + 1, sorted.end());
}

// Weights are below 2^63, and a signed number converts faster.
double AsDouble(uint64_t weight) {
  return static_cast<double>(static_cast<int64_t>(weight));
}

}  // namespace

// Any two neighbours together span more than one of `compression` equal steps,
// but for a few at each end.
uint64_t MaxCentroids(uint64_t compression) { return 2 * compression + 128; }

void Sort(Centroids& centroids) {
  if (std::ranges::any_of(centroids, [](const Centroid& one) {
        return one.weight_and_mark != 1;
      }))
    return void(std::ranges::sort(centroids, std::less()));
  std::vector<uint64_t> keys(centroids.size());
  std::ranges::transform(centroids, keys.begin(), SortKey, &Centroid::mean);
  SortNumbers(keys);
  for (size_t i = 0; i < keys.size(); ++i)
    centroids[i].mean = ValueOfKey(keys[i]);
}

// With no branch on the means, which a CPU could not predict.
Centroids Interleave(const Centroids& a, const Centroids& b) {
  Centroids all(a.size() + b.size());
  size_t in_a = 0;
  size_t in_b = 0;
  while (in_a < a.size() && in_b < b.size()) {
    const bool from_b = b[in_b].mean < a[in_a].mean;
    all[in_a + in_b] = *std::array{&a[in_a], &b[in_b]}[from_b];
    in_b += from_b;
    in_a += !from_b;
  }
  const std::span rest =
      in_a < a.size() ? std::span(a).subspan(in_a) : std::span(b).subspan(in_b);
  std::ranges::copy(rest, all.end() - std::ssize(rest));
  return all;
}

void Compress(Centroids& sorted, uint64_t total_weight, uint64_t compression) {
  JoinEqualValues(sorted);
  if (sorted.size() <= compression) return;

  // A centroid at quantile q may hold pi * sqrt(q(1 - q)) / compression of the
  // weight. This is the paper's arcsine scale, squared so as to need no libm.
  const double step = std::numbers::pi / static_cast<double>(compression);
  const auto room_at = [&](uint64_t edge) {
    return step * step * AsDouble(edge) * AsDouble(total_weight - edge);
  };
  const double unit = 1 / AsDouble(total_weight);
  uint64_t below = 0;
  size_t kept = 0;
  for (size_t next = 0; next < sorted.size();) {
    const double first = sorted[next].mean;
    const double room = room_at(below);
    uint64_t weight = sorted[next].weight();
    uint64_t marks = sorted[next].weight_and_mark;
    // Of halves and shares, since a plain weighted sum could overflow.
    double offset = 0;
    while (++next < sorted.size()) {
      const uint64_t joined = weight + sorted[next].weight();
      if (AsDouble(joined) * AsDouble(joined) >
          std::min(room, room_at(below + joined)))
        break;
      offset += (sorted[next].mean / 2 - first / 2) *
                (AsDouble(sorted[next].weight()) * unit);
      marks |= sorted[next].weight_and_mark;
      weight = joined;
    }
    const double last = sorted[next - 1].mean;
    const double mean = 2 * (first / 2 + offset / (AsDouble(weight) * unit));
    sorted[kept++] = {std::min(std::max(mean, first), last) + 0.0,
                      weight | (marks & Centroid::kMixed) |
                          uint64_t{first < last} * Centroid::kMixed};
    below += weight;
  }
  sorted.resize(kept);
}

Curve::Curve(const Centroids& sorted, double min, double max) {
  points_.reserve(2 * sorted.size() + 2);
  points_.push_back({min, 0});
  // A light centroid beside a heavy mixed one lies somewhere among its values,
  // so its place in the order says little and would only bend the line.
  const auto overshadows = [&](size_t heavy, const Centroid& light) {
    return heavy < sorted.size() && sorted[heavy].mixed() &&
           sorted[heavy].weight() / 4 > light.weight();
  };
  uint64_t below = 0;
  for (size_t i = 0; i < sorted.size(); below += sorted[i++].weight()) {
    const Centroid& centroid = sorted[i];
    if (overshadows(i - 1, centroid) || overshadows(i + 1, centroid)) continue;
    const auto start = static_cast<double>(below);
    const auto end = static_cast<double>(below + centroid.weight());
    if (centroid.mixed()) {
      points_.push_back({centroid.mean, std::midpoint(start, end)});
    } else {
      points_.push_back({centroid.mean, start});
      points_.push_back({centroid.mean, end});
    }
  }
  points_.push_back({max, static_cast<double>(below)});
}

double Curve::Quantile(double fraction) const {
  if (fraction >= 1) return points_.back().value;
  // A shade less, since 0.07 * 100 is just over 7 and would pass a step.
  const double weight = fraction * points_.back().weight * (1 - 0x1p-50);
  return ValueOn(std::ranges::lower_bound(points_, weight, {}, &Point::weight),
                 weight);
}

double Curve::ValueAbove(double weight) const {
  return ValueOn(std::ranges::upper_bound(points_, weight, {}, &Point::weight),
                 weight);
}

double Curve::ValueAt(double place) const {
  if (place <= 0) return place < 0 ? -HUGE_VAL : points_.front().value;
  if (place >= points_.back().weight) return HUGE_VAL;
  return ValueAbove(place + (place + 1 < points_.back().weight ? 0.5 : 1));
}

double Curve::WeightBelow(double value) const {
  return WeightOn(std::ranges::lower_bound(points_, value, {}, &Point::value),
                  value);
}

double Curve::WeightUpTo(double value) const {
  return WeightOn(std::ranges::upper_bound(points_, value, {}, &Point::value),
                  value);
}

double Curve::ValueOn(Points::const_iterator above, double weight) const {
  if (above == points_.begin()) return above->value;
  const Point& below = above[-1];
  if (above == points_.end()) return below.value;
  return std::lerp(below.value, above->value,
                   (weight - below.weight) / (above->weight - below.weight));
}

double Curve::WeightOn(Points::const_iterator above, double value) const {
  if (above == points_.begin()) return 0;
  const Point& below = above[-1];
  if (above == points_.end()) return below.weight;
  // The gap between two doubles may not fit in one.
  const long double start = below.value;
  const auto part =
      static_cast<double>((value - start) / (above->value - start));
  return std::lerp(below.weight, above->weight, part);
}

RunningSums::RunningSums(const Centroids& sorted) {
  for (uint64_t below = 0; const Centroid& centroid : sorted) {
    steps_.push_back({centroid.mean, static_cast<double>(below)});
    below += centroid.weight();
  }
  const auto sum_of = [&](size_t i) {
    return static_cast<long double>(sorted[i].mean) * sorted[i].weight();
  };
  const size_t origin = std::min<size_t>(
      std::ranges::lower_bound(sorted, 0.0, {}, &Centroid::mean) -
          sorted.begin(),
      sorted.size() - 1);
  for (size_t i = origin + 1; i < sorted.size(); ++i)
    steps_[i].sum_before = steps_[i - 1].sum_before + sum_of(i - 1);
  for (size_t i = origin; i-- > 0;)
    steps_[i].sum_before = steps_[i + 1].sum_before - sum_of(i);
}

double RunningSums::MeanBetween(double low, double high) const {
  if (high <= low) return StepAt(low).mean;
  return static_cast<double>((SumUpTo(high) - SumUpTo(low)) / (high - low));
}

const RunningSums::Step& RunningSums::StepAt(double weight) const {
  return std::ranges::upper_bound(steps_, weight, {}, &Step::weight_before)[-1];
}

long double RunningSums::SumUpTo(double weight) const {
  const Step& step = StepAt(weight);
  return step.sum_before +
         static_cast<long double>(step.mean) * (weight - step.weight_before);
}

}  // namespace sketchd
