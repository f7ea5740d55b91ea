#ifndef SKETCHD_CLI_INDICATORS_H_
#define SKETCHD_CLI_INDICATORS_H_

#include <cstdint>
#include <string_view>

#include "client/feed.h"

namespace sketchd::cli {

// An entry of MISP's or ThreatFox's, which may be a file's hash or a link to a
// report as well as a place to block.
struct Indicator {
  std::string_view type;
  std::string_view value;
  bool is_for_detection = true;  // MISP's `to_ids`.
};

// Adds a URL, a domain or an address, and reports any other.
void AddIndicator(const Indicator& indicator, uint64_t line,
                  client::Feed& feed);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_INDICATORS_H_
