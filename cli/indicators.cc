#include "cli/indicators.h"

#include <format>

#include "absl/strings/ascii.h"
#include "core/base/text.h"

namespace sketchd::cli {
namespace {

// ThreatFox has a space before each quote, so a spreadsheet keeps the quotes.
std::string_view Unquoted(std::string_view cell) {
  cell = Trim(cell);
  return cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')
             ? cell.substr(1, cell.size() - 2)
             : cell;
}

}  // namespace

void AddIndicator(const Indicator& indicator, uint64_t line,
                  client::Feed& feed) {
  // Of a pair such as "domain|ip", the second part only describes the first.
  const std::string types =
      absl::AsciiStrToLower(std::string(Unquoted(indicator.type)));
  const std::string type = types.substr(0, types.find('|'));
  std::string_view value = Unquoted(indicator.value);
  if (type != types) value = Trim(value.substr(0, value.find('|')));
  if (type == "ip:port") value = value.substr(0, value.rfind(':'));

  using enum blocklist::Scope;
  std::optional<blocklist::Scope> scope;
  if (type == "domain" || type == "hostname") {
    scope = type == "domain" ? kDomain : kHost;
  } else if (type == "ip-dst" || type == "ip-src" || type == "ip:port") {
    scope = kRange;
  } else if (type != "url") {
    return feed.AddUnsupported(
        value, line,
        std::format("an indicator of type {}", Quoted(types.substr(0, 40))));
  }
  if (!indicator.is_for_detection)
    return feed.AddUnsupported(value, line,
                               "not marked for detection by to_ids");
  feed.Add(value, line, scope);
}

}  // namespace sketchd::cli
