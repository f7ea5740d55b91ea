#include "cli/indicators.h"

#include <format>

#include "core/base/text.h"

namespace sketchd::cli {

void AddIndicator(const Indicator& indicator, uint64_t line,
                  client::Feed& feed) {
  // Of a pair such as "domain|ip", the second part only describes the first.
  const std::string_view type =
      indicator.type.substr(0, indicator.type.find('|'));
  const std::string_view value =
      Trim(type == indicator.type
               ? indicator.value
               : indicator.value.substr(0, indicator.value.find('|')));
  std::optional<blocklist::Scope> scope;
  if (type == "domain" || type == "hostname") {
    scope =
        type == "domain" ? blocklist::Scope::kDomain : blocklist::Scope::kHost;
  } else if (type != "url" && type != "ip-dst" && type != "ip-src" &&
             type != "ip:port") {
    return feed.AddUnsupported(
        indicator.value, line,
        std::format("an indicator of type {}",
                    Quoted(indicator.type.substr(0, 40))));
  }
  if (!indicator.is_for_detection)
    return feed.AddUnsupported(value, line,
                               "not marked for detection by to_ids");
  feed.Add(value, line, scope);
}

}  // namespace sketchd::cli
