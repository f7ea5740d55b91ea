// The rules and the URLs that blocklists are timed with.

#ifndef SKETCHD_TESTS_BENCH_RULES_H_
#define SKETCHD_TESTS_BENCH_RULES_H_

#include <format>
#include <string>

#include "client/feed.h"

namespace sketchd::bench {

// Half are domains, 45% URLs and 5% directories, in canonical form.
inline std::string RuleText(uint64_t number) {
  const std::string host = std::format("bad-{:x}.example", Mix(number) >> 24);
  if (number % 2 == 0) return host;
  return std::format("{}/files/{:x}{}", host, number * 7919,
                     number % 20 == 1 ? "/" : "/setup.exe");
}

// One in a hundred is blocked. The rest have up to three segments, and some a
// subdomain or a query.
inline std::string UrlText(uint64_t number, size_t rules) {
  const Hash random = Mix(~number);
  if (number % 100 == 0) return "https://" + RuleText(random % rules);
  std::string url = std::format("https://{}site-{:x}.example",
                                random % 2 == 0 ? "www." : "", random >> 28);
  for (uint64_t depth = random / 2 % 4; depth > 0; --depth)
    url += std::format("/page-{}", Mix(random + depth) % 10'000);
  return url +
         (random / 8 % 3 == 0 ? std::format("?id={}&from=home", number) : "");
}

inline client::Feed FeedOf(uint64_t first, size_t count) {
  client::Feed feed;
  for (size_t i = 0; i < count; ++i) feed.Add(RuleText(first + i), i + 1);
  return feed;
}

}  // namespace sketchd::bench

#endif  // SKETCHD_TESTS_BENCH_RULES_H_
