#ifndef SKETCHD_CLI_LIST_EXPORT_H_
#define SKETCHD_CLI_LIST_EXPORT_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "cli/feed_reader.h"
#include "core/blocklist/blocklist.h"

namespace sketchd::cli {

struct ListExport {
  std::string text;
  uint64_t written = 0;  // Rules, whole or in part.
  // How often the text differs from the list, by how and why.
  std::map<std::string_view, uint64_t> differences;
};

// The rules that block, of all sources and the operator, in `format`: list,
// hosts, adblock, dnsmasq or RPZ. The text blocks nothing that the list does
// not, except that Adblock's syntax ignores letter case.
ListExport ExportList(const Blocklist& list, FeedFormat format);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_LIST_EXPORT_H_
