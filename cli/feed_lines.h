// The formats of feeds that have one entry, or a few, on each line.

#ifndef SKETCHD_CLI_FEED_LINES_H_
#define SKETCHD_CLI_FEED_LINES_H_

#include <cstdint>
#include <generator>
#include <string_view>
#include <vector>

#include "client/feed.h"

namespace sketchd::cli {

// Unless it is said otherwise, lines are trimmed and not empty.
struct FeedLine {
  std::string_view text;
  uint64_t number = 0;
};

// `text` has \n after each line. These are untrimmed, and blank ones come too.
std::generator<FeedLine> LinesOf(std::string_view text);
std::generator<FeedLine> FilledLinesOf(std::string_view text);
// Those that are not comments.
std::generator<FeedLine> EntriesOf(std::string_view text);

// The parts of `text` between any of the separators, but for empty ones.
std::vector<std::string_view> Split(std::string_view text,
                                    const char* separators);

// Whether a resolver's answer of this address is meant to lead nowhere.
bool IsSink(std::string_view address);

// In any of these formats.
bool IsComment(std::string_view line);
bool LooksLikeHosts(std::string_view line);
bool LooksLikeAdblock(std::string_view line);

// Without what follows white space and a mark that starts a remark, such as "#"
// or "//".
std::string_view WithoutRemark(std::string_view line);

// Each takes a line that is not a comment. The server finds the invalid ones.
void ReadListLine(FeedLine line,
                  client::Feed& feed);  // A URL, a domain or a range.
void ReadHostsLine(FeedLine line, client::Feed& feed);
void ReadAdblockLine(FeedLine line, client::Feed& feed);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_FEED_LINES_H_
