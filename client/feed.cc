#include "client/feed.h"

#include "proto/wire/blocklist.h"
#include "proto/wire/items.h"

namespace sketchd::client {

void Feed::Add(std::string_view text, uint64_t line,
               std::optional<blocklist::Scope> scope) {
  if (text.size() > wire::kMaxItemBytes) {
    return report_.Record(blocklist::FeedReport::kInvalid, line, text,
                          "too long");
  }
  // Counting the entries too, in case they are empty.
  if (parts_.empty() || parts_.back().entries().packed().size() +
                                parts_.back().lines_size() * size_t{8} >=
                            wire::kChunkBytes) {
    parts_.emplace_back();
  }
  wire::WritePacked({&text, 1}, *parts_.back().mutable_entries());
  parts_.back().add_scopes(wire::WriteScope(scope));
  parts_.back().add_lines(static_cast<uint32_t>(line));
}

}  // namespace sketchd::client
