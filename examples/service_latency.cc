// Each instance of a service records its latencies in a local histogram, and
// merges that into the server's in one call.

#include <print>
#include <random>

#include "examples/example.h"

absl::Status Run(const sketchd::client::Client& client,
                 const Arguments& /*arguments*/) {
  std::mt19937 random;
  std::lognormal_distribution<> millis(3, 0.5);
  for (int instance = 0; instance < 4; ++instance) {
    SKETCHD_ASSIGN_OR_RETURN(auto local, sketchd::Histogram::Create({}));
    for (int request = 0; request < 10'000; ++request) {
      SKETCHD_RETURN_IF_ERROR(local.Add({{millis(random)}}));
    }
    SKETCHD_RETURN_IF_ERROR(client.Merge("latency:checkout", local).status());
  }

  SKETCHD_ASSIGN_OR_RETURN(
      const auto latency,
      client.Open<sketchd::client::Histogram>("latency:checkout"));
  SKETCHD_ASSIGN_OR_RETURN(
      const auto all,
      latency.Describe({.quantiles = {0.5, 0.99}, .ranks = {50}}));
  std::println(
      "{} requests: p50 {:.1f} ms, p99 {:.1f} ms, {:.1f}% within 50 ms",
      all.total_weight, all.quantiles[0], all.quantiles[1], 100 * all.ranks[0]);
  return absl::OkStatus();
}
