#include "core/blocklist/host.h"

#include <arpa/inet.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/blocklist/address.h"
#include "core/blocklist/characters.h"
#include "core/blocklist/international.h"

namespace sketchd::blocklist {
namespace {

using std::string_view_literals::operator""sv;

constexpr Characters kHexDigits("09afAF", "");
constexpr Characters kAscii("\0\x7f"sv, "");
constexpr Characters kForbidden("\0 "sv, "#%/:<>?@[\\]^|\x7f");

int HexValue(char c) { return c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10; }

bool AppendIpv4(std::string name, std::string& out) {
  if (!name.ends_with('.')) name += '.';
  absl::StrReplaceAll({{"0x.", "0x0."}}, &name);  // Which inet_aton refuses.
  name.pop_back();
  in_addr address{};
  if (inet_aton(name.c_str(), &address) == 0) return false;
  out += Address{false, ntohl(address.s_addr)}.Host();
  return true;
}

bool HasStrayDots(std::string_view name) {
  return name.front() == '.' || name.back() == '.' || name.contains("..");
}

// Leaves one of a name that is only dots, so that it is not empty.
void DropStrayDots(std::string& name) {
  name.erase(std::ranges::unique(
                 name, [](char a, char b) { return a == '.' && b == '.'; })
                 .begin(),
             name.end());
  if (name.size() > 1 && name.back() == '.') name.pop_back();
  if (name.size() > 1 && name.front() == '.') name.erase(0, 1);
}

HostType AppendUnusualName(std::string name, std::string& out) {
  Unescape(name, /*repeatedly=*/false);
  if (kAscii.HasAll(name)) {
    absl::AsciiStrToLower(&name);
  } else {
    name = NameToAscii(name).value_or("");
  }
  if (name.empty() || kForbidden.SpanNot(name) < name.size())
    return HostType::kInvalid;
  if (EndsInNumber(name))
    return AppendIpv4(name, out) ? HostType::kAddress : HostType::kInvalid;
  DropStrayDots(name);
  if (EndsInNumber(name) && AppendIpv4(name, out)) return HostType::kAddress;
  out += name;
  return HostType::kName;
}

}  // namespace

bool EndsInNumber(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  const std::string_view label = name.substr(name.rfind('.') + 1);
  if (label.starts_with("0x")) return kHexDigits.HasAll(label.substr(2));
  return !label.empty() && kDigits.HasAll(label);
}

HostType AppendHost(std::string_view raw, std::string& out) {
  if (raw.empty()) return HostType::kInvalid;
  if (raw.front() == '[') {
    const std::optional<Address> address = Address::Parse(raw);
    if (!address) return HostType::kInvalid;
    out += address->Unmapped().Host();
    return HostType::kAddress;
  }
  if (!kHostCharacters.HasAll(raw) || HasStrayDots(raw) || EndsInNumber(raw)) {
    return AppendUnusualName(std::string(raw), out);
  }
  out += raw;
  return HostType::kName;
}

// The text before `end` is done, but for an escape that a new byte completes.
void Unescape(std::string& text, bool repeatedly) {
  size_t start = 0;
  size_t end = 0;
  for (size_t next = 0; next < text.size(); ++next) {
    text[end++] = text[next];
    while (end >= start + 3 && text[end - 3] == '%' &&
           kHexDigits.Has(text[end - 2]) && kHexDigits.Has(text[end - 1])) {
      text[end - 3] = static_cast<char>(16 * HexValue(text[end - 2]) +
                                        HexValue(text[end - 1]));
      end -= 2;
      if (!repeatedly) start = end;
    }
  }
  text.resize(end);
}

}  // namespace sketchd::blocklist
