#include "core/sketch/centroids.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sketchd {
namespace {

// Joins each centroid into the one before it if `may_join(before, next)`.
void JoinWhere(Centroids& sorted, auto may_join) {
  if (sorted.empty()) return;
  size_t last = 0;
  for (size_t i = 1; i < sorted.size(); ++i) {
    Centroid& into = sorted[last];
    const Centroid next = sorted[i];
    if (!may_join(into, next)) {
      sorted[++last] = next;
      continue;
    }
    const uint64_t weight = into.weight() + next.weight();
    const bool mixed = into.mixed() || next.mixed() || into.mean != next.mean;
    const double share =
        static_cast<double>(next.weight()) / static_cast<double>(weight);
    // Unlike a weighted sum, this cannot overflow or leave the two means.
    into = {std::lerp(into.mean, next.mean, share) + 0.0,
            weight | (mixed ? Centroid::kMixed : 0)};
  }
  sorted.resize(last + 1);
}

}  // namespace

// Any two neighbours together span more than one of `compression` equal steps,
// but for a few at each end.
uint64_t MaxCentroids(uint64_t compression) { return 2 * compression + 128; }

void Compress(Centroids& sorted, uint64_t total_weight, uint64_t compression) {
  JoinWhere(sorted, [](const Centroid& a, const Centroid& b) {
    return a.mean == b.mean && !a.mixed() && !b.mixed();
  });
  if (sorted.size() <= compression) return;

  // A centroid at quantile q may hold pi * sqrt(q(1 - q)) / compression of the
  // weight. This is the paper's arcsine scale, squared so as to need no libm.
  const double step = std::numbers::pi / static_cast<double>(compression);
  uint64_t below = 0;
  JoinWhere(sorted, [&](const Centroid& a, const Centroid& b) {
    const uint64_t joined = a.weight() + b.weight();
    const auto spread = [&](uint64_t edge) {
      return static_cast<double>(edge) *
             static_cast<double>(total_weight - edge);
    };
    const auto size = static_cast<double>(joined);
    if (size * size <=
        step * step * std::min(spread(below), spread(below + joined))) {
      return true;
    }
    below += a.weight();
    return false;
  });
}

Curve::Curve(const Centroids& sorted, double min, double max)
    : points_{{min, 0}} {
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
      points_.insert(points_.end(),
                     {{centroid.mean, start}, {centroid.mean, end}});
    }
  }
  points_.push_back({max, static_cast<double>(below)});
}

double Curve::Quantile(double fraction) const {
  if (fraction >= 1) return points_.back().value;
  // A shade less, since 0.07 * 100 is just over 7 and would pass a step.
  const double weight = fraction * points_.back().weight * (1 - 0x1p-50);
  const auto above =
      std::ranges::lower_bound(points_, weight, {}, &Point::weight);
  if (above == points_.begin()) return above->value;
  const Point& below = above[-1];
  return std::lerp(below.value, above->value,
                   (weight - below.weight) / (above->weight - below.weight));
}

double Curve::Rank(double value) const {
  const auto above =
      std::ranges::upper_bound(points_, value, {}, &Point::value);
  if (above == points_.begin()) return 0;
  if (above == points_.end()) return 1;
  const Point& below = above[-1];
  // The gap between two doubles may not fit in one.
  const long double start = below.value;
  const auto part =
      static_cast<double>((value - start) / (above->value - start));
  return std::lerp(below.weight, above->weight, part) / points_.back().weight;
}

}  // namespace sketchd
