#include "core/blocklist/adblock.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/checksum.h"
#include "core/blocklist/characters.h"
#include "core/blocklist/pattern.h"

namespace sketchd::blocklist {
namespace {

using Options = std::set<std::string>;

constexpr std::array kPageTypes = {"all", "document"};
constexpr std::array kOtherTypes = {
    "beacon",      "css",           "font",      "frame",  "image",
    "inline-font", "inline-script", "media",     "object", "other",
    "ping",        "popunder",      "popup",     "script", "stylesheet",
    "subdocument", "webrtc",        "websocket", "xhr",    "xmlhttprequest"};
// What else an exception can lift.
constexpr std::array kHidingTypes = {
    "content",      "ehide",        "elemhide", "extension",
    "genericblock", "generichide",  "ghide",    "jsinject",
    "shide",        "specifichide", "stealth",  "urlblock"};
constexpr std::array kHarmless = {
    "",          "1p",      "badfilter", "empty", "first-party",
    "important", "network", "strict1p",  "~3p",   "~third-party"};

// What `dnsrewrite` answers in order to block. Any other answer may lead to the
// same site.
constexpr std::array kDeadEnds = {"0.0.0.0",
                                  "127.0.0.1",
                                  "::",
                                  "::1",
                                  "ad-block.dns.adguard.com",
                                  "noerror;;",
                                  "noerror;a;0.0.0.0",
                                  "nxdomain",
                                  "nxdomain;;",
                                  "refused",
                                  "refused;;"};

absl::Status Unsupported(const char* reason) {
  return absl::UnimplementedError(reason);
}

// In lower case, and without `reason`, which is a remark.
Options OptionsIn(std::string_view text) {
  Options options;
  std::string option;
  bool in_quotes = false;
  for (const char c : std::string(text) + ',') {
    in_quotes ^= c == '"';
    if (c != ',' || in_quotes) {
      if (c != ' ') option += absl::ascii_tolower(c);
    } else if (const std::string whole = std::exchange(option, {});
               !whole.starts_with("reason=")) {
      options.insert(whole == "doc" ? "document" : whole);
    }
  }
  if (in_quotes) options.insert(option);
  return options;
}

bool AllowsGet(std::string_view methods) {
  return methods.contains('~') ? !methods.contains("~get")
                               : methods.contains("get");
}

// Whether a slash follows the host.
bool HasPath(std::string_view address) {
  if (const size_t scheme = address.find("://"); scheme < address.find('/'))
    address.remove_prefix(scheme + 3);
  return address.contains('/');
}

// Whether each of the domains starts with `mark`, and is no part of the
// pattern's site, nor under it.
bool OnlyLeavesOutOthers(std::string_view domains, std::string_view mark,
                         std::string_view pattern) {
  const std::string lower = absl::AsciiStrToLower(std::string(pattern));
  const std::string_view site = std::string_view(lower).substr(
      std::min(lower.find_first_not_of('|'), lower.size()));
  return std::ranges::all_of(domains | std::views::split('|'), [&](auto part) {
    const std::string_view domain(part);
    return domain.starts_with(mark) &&
           !site.contains(domain.substr(mark.size())) &&
           !domain.ends_with(site.substr(0, site.find_first_of("/^")));
  });
}

// Whether a visit to a page meets the option, or it only says how to block.
bool IsHarmless(std::string_view option, std::string_view pattern) {
  const std::string_view name = option.substr(0, option.find('='));
  const std::string_view value =
      option.substr(std::min(name.size() + 1, option.size()));
  if (name == "method") return AllowsGet(value);
  if (name == "domain" || name == "from" || name == "to")
    return OnlyLeavesOutOthers(value, "~", pattern);
  if (name == "denyallow") return OnlyLeavesOutOthers(value, "", pattern);
  if (name == "dnsrewrite") return std::ranges::contains(kDeadEnds, value);
  if (name == "match-case") return !HasPath(pattern);
  if (option.starts_with('~') &&
      std::ranges::contains(kOtherTypes, option.substr(1)))
    return true;
  return std::ranges::contains(kHarmless, option) ||
         option.starts_with("redirect=") ||
         option.find_first_not_of('_') == option.npos;
}

bool CoversThePage(const Options& options, std::string_view pattern) {
  bool names_page = false;
  bool names_others = false;
  for (const std::string_view option : options) {
    if (std::ranges::contains(kPageTypes, option)) {
      names_page = true;
    } else if (std::ranges::contains(kOtherTypes, option) ||
               std::ranges::contains(kHidingTypes, option)) {
      names_others = true;
    } else if (!IsHarmless(option, pattern)) {
      return false;
    }
  }
  return names_page || !names_others;
}

// Where the options start. A "$" may also be in a path, or in a quoted reason.
size_t FindOptions(std::string_view line) {
  constexpr Characters kOptionCharacters("azAZ09", "~-_");
  const size_t mark =
      line.substr(0, std::min(line.find('"'), line.rfind("reason=")))
          .rfind('$');
  if (mark == line.npos) return mark;
  const std::string_view first =
      line.substr(mark + 1, line.find_first_of(",=", mark) - mark - 1);
  return kOptionCharacters.HasAll(first) ? mark : line.npos;
}

}  // namespace

bool IsCosmetic(std::string_view line) {
  const size_t mark = line.find('#');
  if (mark == line.npos ||
      line.substr(0, mark).find_first_of("/ \t") != line.npos)
    return false;
  const size_t second = line.find_first_not_of("@?$%", mark + 1);
  return second != line.npos && line[second] == '#';
}

bool LooksLikeDomain(std::string_view text) {
  if (text.starts_with("*.")) text.remove_prefix(2);
  return kTypedNameCharacters.HasAll(text) && text.contains('.') &&
         absl::ascii_isalnum(text.front() & 0x80 ? 'a' : text.front()) &&
         !text.ends_with('.');
}

absl::StatusOr<AdblockLine> AdblockLine::Parse(std::string_view line) {
  if (IsCosmetic(line)) return Unsupported("hides a part of a page");
  const bool is_exception = line.starts_with("@@");
  line.remove_prefix(is_exception ? 2 : 0);
  const std::string_view pattern = line.substr(0, FindOptions(line));
  Options options =
      OptionsIn(line.substr(std::min(line.size(), pattern.size() + 1)));
  if (!CoversThePage(options, pattern))
    return Unsupported(is_exception ? "an exception for only some requests"
                                    : "blocks only some requests");

  const auto effect =
      static_cast<Effect>(is_exception + 2 * options.contains("important"));
  const bool cancels = options.erase("badfilter") > 0;
  options.erase("");
  std::string spelling = LooksLikeDomain(pattern)
                             ? std::format("||{}^", pattern)
                             : std::string(pattern);
  absl::AsciiStrToLower(&spelling);
  return AdblockLine{
      pattern, effect, cancels,
      Checksum(spelling + '$' + Joined(options, ","), is_exception)};
}

absl::StatusOr<Rule> AdblockLine::ToRule(RuleParser& parser,
                                         std::string& text) const {
  using End = Pattern::End;
  if (IsRange(pattern)) return parser.Parse(pattern, Scope::kRange);
  const bool with_subdomains = pattern.starts_with("||");
  const bool is_anchored =
      pattern.starts_with('|') || pattern.starts_with("://") ||
      pattern.starts_with("http://") || pattern.starts_with("https://");
  const End end = pattern.ends_with('^') || pattern.ends_with("^|") ||
                          pattern.ends_with("^*")
                      ? End::kSeparator
                  : pattern.ends_with('|') && !pattern.ends_with("*|")
                      ? End::kUrl
                      : End::kOpen;
  std::string_view address = pattern.substr(
      std::min(pattern.find_first_not_of("|:/"), pattern.size()));
  address = address.substr(0, address.find_last_not_of("^|*") + 1);

  // An open end could stand for longer names too, but it does cover this one.
  if (LooksLikeDomain(pattern) || (with_subdomains && LooksLikeDomain(address)))
    return parser.Parse(address, Scope::kDomain);
  const bool has_path = HasPath(address);
  if (!is_anchored || address.find_first_of("*^") != address.npos ||
      !(has_path || end == End::kSeparator ||
        (address.contains('.') && !address.ends_with('.'))))
    return Unsupported("a pattern");
  if (!has_path)
    return parser.Parse(address,
                        with_subdomains ? Scope::kDomain : Scope::kHost);

  SKETCHD_ASSIGN_OR_RETURN(const Rule exact,
                           parser.Parse(address, Scope::kUrl));
  const Url& url = parser.url();
  // A fragment picks one page of a site that routes by it.
  if (url.had_fragment()) return exact;
  if (IsWildcard(address) || !(url.host().contains('.') || url.is_address()))
    return Unsupported("a pattern");
  if (url.path_and_query() == "/" && end == End::kOpen)
    return HostRule(
        with_subdomains && !url.is_address() ? Scope::kDomain : Scope::kHost,
        url.host());
  return Pattern{with_subdomains && !url.is_address(), url.host(),
                 url.path_and_query(), end}
      .ToRule(text);
}

}  // namespace sketchd::blocklist
