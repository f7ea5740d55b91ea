#ifndef SKETCHD_CLI_JSON_FEED_H_
#define SKETCHD_CLI_JSON_FEED_H_

#include <string>
#include <string_view>

#include "client/feed.h"

namespace sketchd::cli {

// Reads an array of entries, arrays of them by id, one on each line, or an
// export of MISP's. An entry is a string, an object with `key`, a range of
// Spamhaus's or an indicator. Its place stands for its line.
absl::Status ReadJsonFeed(std::string_view text, const std::string& key,
                          client::Feed& feed);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_JSON_FEED_H_
