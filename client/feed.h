#ifndef SKETCHD_CLIENT_FEED_H_
#define SKETCHD_CLIENT_FEED_H_

#include <optional>
#include <string_view>
#include <vector>

#include "core/blocklist/feed_builder.h"
#include "sketchd/v1/blocklist_service.pb.h"

namespace sketchd::client {

// The entries of a feed, gathered so that a load can be retried, and so that a
// file that turns out to be damaged never reaches the server.
class Feed {
 public:
  // `text` is a URL, a host name, a "*.domain" or a range of addresses. With no
  // scope, a bare site is a domain, a path that ends in a slash a directory,
  // and any other a URL. With Scope::kAdblock it is a line in that syntax.
  void Add(std::string_view text, uint64_t line,
           std::optional<blocklist::Scope> scope = std::nullopt);
  // For the report: a line that gives the server no entry of its own.
  void Record(blocklist::FeedReport::Fate fate, std::string_view text,
              uint64_t line, std::string_view reason = "") {
    report_.Record(fate, line, text, reason);
  }
  // The same for a line that is valid in its format but is no rule about
  // URLs.
  void AddUnsupported(std::string_view text, uint64_t line,
                      std::string_view reason) {
    Record(blocklist::FeedReport::kUnsupported, text, line, reason);
  }

  const std::vector<v1::LoadRequest>& parts() const { return parts_; }
  const blocklist::FeedReport& report() const { return report_; }

 private:
  std::vector<v1::LoadRequest> parts_;
  blocklist::FeedReport report_;
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_FEED_H_
