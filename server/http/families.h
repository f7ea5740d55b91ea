#ifndef SKETCHD_SERVER_HTTP_FAMILIES_H_
#define SKETCHD_SERVER_HTTP_FAMILIES_H_

#include <prometheus/metric_family.h>

#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "sketchd/v1/admin_service.pb.h"

namespace sketchd::http {

// Values must be UTF-8.
using Labels = std::vector<prometheus::ClientMetric::Label>;

struct Family : prometheus::MetricFamily {
  // Of native histograms: one for each metric.
  std::vector<v1::Buckets> buckets;
  bool can_fall = false;
};

// The series of one scrape. Names get the prefix "sketchd_".
class Families {
 public:
  // A counter if the name ends in "_total", and otherwise a gauge.
  void Add(const std::string& name, const char* help, Labels labels,
           auto value) {
    const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter
                                               : prometheus::MetricType::Gauge;
    prometheus::ClientMetric& metric =
        AddSeries(name, help, type, std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  void AddHistogram(const std::string& name, const char* help, Labels labels,
                    const v1::Timings& timings) {
    auto& histogram = AddSeries(name, help, prometheus::MetricType::Histogram,
                                std::move(labels))
                          .histogram;
    histogram.sample_sum = timings.total_seconds();
    for (int i = 0; i < timings.counts_size(); ++i) {
      histogram.sample_count += timings.counts(i);
      if (i < timings.bounds_size())
        histogram.bucket.push_back({histogram.sample_count, timings.bounds(i)});
    }
  }

  // Text has only its count and sum. Counts that can fall, as a window's do,
  // need a name of their own.
  void AddNativeHistogram(const std::string& name, const char* help,
                          Labels labels, const v1::DistributionAnswer& answer,
                          bool can_fall) {
    auto& histogram = AddSeries(name, help, prometheus::MetricType::Histogram,
                                std::move(labels))
                          .histogram;
    histogram.sample_count = answer.total_weight();
    histogram.sample_sum = answer.sum();
    families_[name].buckets.push_back(answer.buckets());
    families_[name].can_fall = can_fall;
  }

  void Append(Families other) {
    for (auto& [name, family] : other.families_) {
      for (prometheus::ClientMetric& metric : family.metric)
        AddSeries(name, family.help, family.type, {}) = std::move(metric);
      families_[name].buckets.append_range(family.buckets |
                                           std::views::as_rvalue);
      families_[name].can_fall = family.can_fall;
    }
  }

  size_t size() const { return size_; }

  std::vector<Family> Take() && {
    return families_ | std::views::values | std::views::as_rvalue |
           std::ranges::to<std::vector>();
  }

 private:
  prometheus::ClientMetric& AddSeries(const std::string& name,
                                      std::string_view help,
                                      prometheus::MetricType type,
                                      Labels labels) {
    const auto [place, is_new] = families_.try_emplace(name);
    if (is_new) place->second = {{"sketchd_" + name, std::string(help), type}};
    ++size_;
    return place->second.metric.emplace_back(
        prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::map<std::string, Family> families_;
  size_t size_ = 0;
};

}  // namespace sketchd::http

#endif  // SKETCHD_SERVER_HTTP_FAMILIES_H_
