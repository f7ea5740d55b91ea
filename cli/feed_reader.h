#ifndef SKETCHD_CLI_FEED_READER_H_
#define SKETCHD_CLI_FEED_READER_H_

#include <optional>
#include <string>

#include "cli/line_reader.h"
#include "client/feed.h"

namespace sketchd::cli {

enum class FeedFormat {
  kList,
  kHosts,
  kAdblock,
  kDnsmasq,
  kUnbound,
  kRpz,
  kCsv,
  kJson
};

struct FeedFile {
  TextOptions text;
  std::optional<FeedFormat> format;  // If none, its first lines tell.
  std::string field = "url";         // A table's column, or the key in JSON.
  std::string header;                // For a table that has none.
};

// Reads all of a feed, or refuses it: a web page, or a file that is damaged or
// cut short in a way that its format shows.
absl::StatusOr<client::Feed> ReadFeed(const FeedFile& file);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_FEED_READER_H_
