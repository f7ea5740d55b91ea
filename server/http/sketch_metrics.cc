#include "server/http/sketch_metrics.h"

#include "core/base/text.h"
#include "proto/wire/spec.h"

namespace sketchd::http {
namespace {

constexpr std::array kQuantiles = {0.5, 0.9, 0.99, 0.999};

// One sketch's series. If it goes away meanwhile, some are left out.
class SketchSeries {
 public:
  SketchSeries(const BlockingService& service, const v1::SketchInfo& info)
      : service_(service),
        info_(info),
        spec_(wire::ReadSpec(info.spec()).value()) {}

  // `most_items` remembers, by spec, what is slow to work out.
  Families Collect(uint64_t top_items,
                   std::map<std::string, uint64_t>& most_items) && {
    Add("sketch_items",
        "Items added, less those removed or gone from the window.",
        info_.items_added());
    Add("sketch_bytes", "Memory taken.", info_.bytes());
    Add("sketch_error", "The error as of now, in the kind's own unit.",
        info_.error());
    if (info_.has_fill()) AddFillRatio(most_items);
    if (wire::Answers(spec_, v1::QueryRequest::kDistinct)) AddDistinct();
    if (wire::Answers(spec_, v1::QueryRequest::kDistribution)) AddQuantiles();
    if (wire::Answers(spec_, v1::QueryRequest::kTop) && top_items > 0)
      AddTop(top_items);
    if (wire::Answers(spec_, v1::QueryRequest::kCheck)) AddSources();
    return std::move(out_);
  }

 private:
  Labels WithName(Labels labels) const {
    labels.insert(labels.begin(), {{"sketch", info_.name()},
                                   {"kind", std::string(KindName(spec_))}});
    return labels;
  }

  void Add(const std::string& name, const char* help, auto value,
           Labels labels = {}) {
    out_.Add(name, help, WithName(std::move(labels)), value);
  }

  v1::QueryResponse Peek(v1::QueryRequest request) const {
    request.add_names(info_.name());
    request.set_peek(true);
    request.set_allow_stale(true);
    return service_.Call<v1::QueryResponse>(request).value_or(
        v1::QueryResponse());
  }

  void AddFillRatio(std::map<std::string, uint64_t>& most_items) {
    v1::FilterFill fill = info_.fill();
    if (spec_.window) {
      // How far a slice can grow depends on the others.
      v1::GetRequest request;
      request.set_name(info_.name());
      request.set_allow_stale(true);
      const auto response = service_.Call<v1::GetResponse>(request);
      if (!response.ok() || !response->sketch().has_fill()) return;
      fill = response->sketch().fill();
    } else {
      uint64_t& most = most_items[Encode(spec_)];
      if (most == 0) most = MostItems(spec_);
      fill.set_most_items(most);
    }
    Add("filter_fill_ratio",
        "Distinct items, as a share of what the filter holds fully grown.",
        static_cast<double>(fill.distinct_items()) /
            static_cast<double>(fill.most_items()));
  }

  void AddDistinct() {
    v1::QueryRequest request;
    request.mutable_distinct();
    if (const v1::QueryResponse answer = Peek(request); answer.has_distinct())
      Add("distinct_items", "The estimated number of distinct items.",
          answer.distinct().estimate());
  }

  void AddQuantiles() {
    v1::QueryRequest request;
    request.mutable_distribution()->mutable_quantiles()->Add(kQuantiles.begin(),
                                                             kQuantiles.end());
    request.mutable_distribution()->set_with_buckets(true);
    const v1::QueryResponse answer = Peek(request);
    if (info_.spec().has_histogram() && answer.has_distribution()) {
      out_.AddNativeHistogram(
          spec_.window ? "window_distribution" : "distribution",
          spec_.window ? "The values in the window." : "The values added.",
          WithName({}), answer.distribution(), spec_.window.has_value());
    }
    for (int i = 0; i < answer.distribution().quantiles_size(); ++i)
      Add("digest_value", "The value at a quantile.",
          answer.distribution().quantiles(i),
          {{"q", FormatNumber(kQuantiles[i])}});
  }

  void AddTop(uint64_t rows) {
    v1::QueryRequest request;
    request.mutable_top()->set_k(rows);
    const v1::QueryResponse answer = Peek(request);
    for (const v1::TopRow& row : answer.top().rows())
      Add("top_item_weight", "The estimated count of a top item.", row.lower(),
          {{"item", Escaped(row.item())}});
  }

  void AddSources() {
    v1::ListSourcesRequest request;
    request.set_name(info_.name());
    request.set_allow_stale(true);
    const auto list = service_.Call<v1::ListSourcesResponse>(request);
    if (!list.ok()) return;
    Add("blocklist_checked_total", "URLs checked.", list->checked());
    Add("blocklist_blocked_total", "URLs found to be blocked.",
        list->blocked());
    for (const v1::SourceInfo& source : list->sources()) {
      const Labels labels = {{"source", source.name()}};
      Add("blocklist_source_rules", "The rules that a source has.",
          source.rules(), labels);
      Add("blocklist_source_load_time_seconds",
          "When a source was last loaded.", source.loaded_at().seconds(),
          labels);
    }
  }

  const BlockingService& service_;
  const v1::SketchInfo& info_;
  const SketchSpec spec_;
  Families out_;
};

}  // namespace

absl::StatusOr<Families> SketchMetrics(const BlockingService& service,
                                       const MetricsOptions& options,
                                       const v1::ListRequest& scope) {
  Families all;
  std::map<std::string, uint64_t> most_items;
  bool is_full = false;
  uint64_t dropped = 0;
  for (const std::string& prefix : WithoutOverlaps(options.prefixes)) {
    v1::ListRequest request = scope;
    request.set_prefix(prefix);
    request.set_count(true);
    uint64_t left = 0;
    do {
      SKETCHD_ASSIGN_OR_RETURN(const auto page,
                               service.Call<v1::ListResponse>(request));
      if (request.count()) left = page.total();
      for (auto info = page.sketches().begin();
           info != page.sketches().end() && !is_full; ++info) {
        Families one =
            SketchSeries(service, *info).Collect(options.top_items, most_items);
        is_full = all.size() + one.size() > options.max_series;
        if (is_full) break;
        all.Append(std::move(one));
        left -= left > 0;
      }
      request.set_count(false);
      request.set_page_token(page.next_page_token());
    } while (!is_full && !request.page_token().empty());
    if (is_full) dropped += left;
  }
  all.Add("dropped_sketches",
          "Chosen sketches that were left out for --metrics-max-series.", {},
          dropped);
  return all;
}

}  // namespace sketchd::http
