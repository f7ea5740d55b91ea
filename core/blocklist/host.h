// The one spelling of a URL's host (docs/blocklist.md).

#ifndef SKETCHD_CORE_BLOCKLIST_HOST_H_
#define SKETCHD_CORE_BLOCKLIST_HOST_H_

#include <string>
#include <string_view>

namespace sketchd::blocklist {

enum class HostType { kInvalid, kName, kAddress };

// A browser takes such a name as an IPv4 address, or not at all. Only one with
// stray dots, such as "a.0..", gets past that, and no DNS has it.
bool EndsInNumber(std::string_view name);

// Appends the host that a browser would visit for `raw` (WHATWG), without stray
// dots, and with every form of an IPv4 address as dotted decimal.
HostType AppendHost(std::string_view raw, std::string& out);

// Replaces each %XX in `text` , and with `repeatedly` also those
// that this reveals. Linear in the length.
void Unescape(std::string& text, bool repeatedly);

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_HOST_H_
