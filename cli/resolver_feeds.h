// Feeds that are written for DNS resolvers.

#ifndef SKETCHD_CLI_RESOLVER_FEEDS_H_
#define SKETCHD_CLI_RESOLVER_FEEDS_H_

#include <string_view>

#include "client/feed.h"

namespace sketchd::cli {

// Each takes a trimmed line that is not a comment.
bool LooksLikeDnsmasq(std::string_view line);
bool LooksLikeUnbound(std::string_view line);
bool LooksLikeRpz(std::string_view line);

// Each takes all of a file, with \n after each line.
void ReadDnsmasq(std::string_view text, client::Feed& feed);
void ReadUnbound(std::string_view text, client::Feed& feed);
// INVALID_ARGUMENT if it ends inside a record.
absl::Status ReadRpz(std::string_view text, client::Feed& feed);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_RESOLVER_FEEDS_H_
