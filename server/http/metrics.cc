#include "server/http/metrics.h"

#include "proto/wire/time.h"
#include "server/http/exposition.h"
#include "server/http/sketch_metrics.h"

namespace sketchd::http {
namespace {

void AddCallMetrics(const v1::MethodStats& method, Families& out) {
  const Labels labels = {{"method", method.method()},
                         {"transport", method.transport()}};
  out.Add("calls_total", "Calls, with each operation of a batch as one.",
          labels, method.calls());
  out.Add("items_total", "Items added, removed or asked about.", labels,
          method.items());
  out.AddHistogram("call_duration_seconds",
                   "From a parsed request to its reply.", labels,
                   method.timings());
  for (const auto& [code, count] : method.errors()) {
    Labels with_code = labels;
    with_code.push_back({"code", code});
    out.Add("errors_total", "Calls that failed.", std::move(with_code), count);
  }
}

void AddServerMetrics(const v1::GetStatusResponse& status, Families& out) {
  for (const v1::MethodStats& method : status.methods())
    AddCallMetrics(method, out);
  for (const auto& [kind, count] : status.kinds())
    out.Add("sketches", "Sketches held.", {{"kind", kind}}, count);
  out.Add("memory_bytes", "Sketches, and what is reserved for them.", {},
          status.memory_bytes());
  out.Add("memory_limit_bytes", "The memory budget.", {},
          status.max_memory_bytes());
  out.Add("log_bytes", "What a restart would replay.", {}, status.log_bytes());
  out.AddHistogram("log_sync_duration_seconds",
                   "Making a group of writes durable.", {}, status.log_syncs());
  out.Add("log_failing", "1 while the log refuses writes.", {},
          !status.write_failure().empty());
  out.Add("snapshot_failing", "1 if the last snapshot failed.", {},
          !status.snapshot_failure().empty());
  const std::chrono::duration<double> age =
      wire::ToInstant(status.now()) -
      wire::ToInstant(status.has_saved_at() ? status.saved_at()
                                            : status.started_at());
  out.Add("snapshot_age_seconds",
          "Since the snapshot last had every write, or else since the start.",
          {}, age.count());
  out.Add("start_time_seconds", "When the server became ready.", {},
          status.started_at().seconds());
}

void AddClusterMetrics(const v1::Topology& topology, Families& out) {
  for (uint32_t partition = 0; partition < topology.partitions(); ++partition) {
    out.Add("partition_holders",
            "The servers that serve a partition, as far as this one knows.",
            {{"partition", std::to_string(partition)}},
            wire::HoldersOf(topology, partition).size());
  }
  for (const v1::Holding& holding : topology.members(0).holdings()) {
    const Labels labels = {{"partition", std::to_string(holding.partition())}};
    out.Add("partition_serving",
            "0 if this server should hold a partition and does not.", labels,
            holding.trouble().empty());
    out.Add("partition_lag_messages",
            "How far this server is behind the foremost holder.", labels,
            holding.lag());
    out.Add("partition_digest_position",
            "Where in the log the digest was taken.", labels,
            holding.digest_position());
    out.Add("partition_digest", "The top 48 bits of the digest.", labels,
            holding.digest() >> 16);
    out.Add("partition_disagreements_total",
            "Times that its log or digest differed from another holder's or "
            "the stream's.",
            labels, holding.disagreements());
  }
}

}  // namespace

absl::StatusOr<Response> Scrape(const BlockingService& service,
                                const MetricsOptions& options,
                                std::string_view accept) {
  SKETCHD_ASSIGN_OR_RETURN(
      const auto status,
      service.Call<v1::GetStatusResponse>(v1::GetStatusRequest()));
  // In a cluster each server speaks for its own partitions, with or without a
  // quorum.
  v1::ListRequest scope;
  scope.set_allow_stale(true);
  Families all;
  if (status.has_topology()) {
    for (const v1::Holding& holding : status.topology().members(0).holdings()) {
      if (holding.trouble().empty()) scope.add_partitions(holding.partition());
    }
    AddClusterMetrics(status.topology(), all);
  }
  if (!status.has_topology() || !scope.partitions().empty()) {
    SKETCHD_ASSIGN_OR_RETURN(Families sketches,
                             SketchMetrics(service, options, scope));
    all.Append(std::move(sketches));
  }
  AddServerMetrics(status, all);
  return Expose(std::move(all).Take(), accept);
}

}  // namespace sketchd::http
