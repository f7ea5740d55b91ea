#include "core/blocklist/rule.h"

#include <algorithm>
#include <format>

#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/blocklist/characters.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/blocklist/address.h"
#include "core/blocklist/pattern.h"

namespace sketchd::blocklist {
namespace {

// A key is a chain of hashes through the host, each segment and the query, so
// all of a URL's keys take linear time.
[[gnu::flatten]] Hash Extend(Hash key, std::string_view part) {
  return XXH3_64bits_withSeed(part.data(), part.size(), key);
}

// Calls `visit` with the key of the host, and of each longer part of the path.
// Returns the last.
Hash WalkPath(const Url& url, auto visit) {
  Hash key = Extend(0, url.host());
  visit(key);
  std::string_view rest = url.path().substr(0, kMaxRuleBytes);
  while (rest.size() > 1) {
    const std::string_view segment = rest.substr(0, rest.find('/', 1));
    rest.remove_prefix(segment.size());
    visit(key = Extend(key, segment));
  }
  return key;
}

// An empty query is as good as none.
bool HasQuery(const Url& url) { return url.query().size() > 1; }

Scope ScopeInFeed(const Url& url) {
  // A fragment picks one page of a site that routes by it.
  if (HasQuery(url) || url.had_fragment() || !url.path().ends_with('/'))
    return Scope::kUrl;
  return url.path() == "/" ? Scope::kDomain : Scope::kDirectory;
}

std::string Refanged(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{"hxxp", "http"},
                                                          {"hXXp", "http"},
                                                          {"HXXP", "http"},
                                                          {"[://]", "://"},
                                                          {"[:]", ":"},
                                                          {"[/]", "/"},
                                                          {"[.]", "."},
                                                          {"(.)", "."},
                                                          {"{.}", "."},
                                                          {"[dot]", "."}});
}

}  // namespace

bool Rule::Covers(const Url& url) const {
  const std::string_view page = url.without_query();
  switch (scope) {
    case Scope::kUrl:
      return text == page || text == url.text();
    case Scope::kDirectory:
      return page.starts_with(text) || page == text.substr(0, text.size() - 1);
    case Scope::kHost:
      return text == url.host();
    case Scope::kDomain:
      return url.host().ends_with(text) &&
             (text.size() == url.host().size() ||
              url.host()[url.host().size() - text.size() - 1] == '.');
    case Scope::kAdblock:
      return Pattern::Of(text).Covers(url);
    case Scope::kRange: {
      const std::optional<Address> address = Address::Parse(url.host());
      const absl::StatusOr<AddressRange> range = AddressRange::Parse(text);
      return address && range.ok() && range->Has(*address);
    }
  }
  return false;
}

std::string Rule::FirstUrl() const {
  if (scope == Scope::kRange)
    return AddressRange::Parse(text).value_or(AddressRange()).first.Host();
  if (scope != Scope::kAdblock) return std::string(text);
  const Pattern pattern = Pattern::Of(text);
  return std::string(pattern.host).append(pattern.path);
}

void AppendKeys(const Url& url, Hashes& keys) {
  const auto first = std::ssize(keys);
  const Hash page = WalkPath(url, [&](Hash key) { keys.push_back(key); });
  if (HasQuery(url)) keys.push_back(Extend(page, url.query()));
  std::reverse(keys.begin() + first, keys.end());
  ForEachDomainAbove(
      url, [&](std::string_view domain) { keys.push_back(Extend(0, domain)); });
}

Rule HostRule(Scope scope, std::string_view name) {
  return {Extend(0, name), scope, name};
}

bool IsRange(std::string_view text) {
  return AddressRange::IsMeant(text) || (text.substr(0, 5).contains('[') &&
                                         AddressRange::IsMeant(Refanged(text)));
}

bool IsWildcard(std::string_view text) {
  return text.starts_with("*.") || text.starts_with('.');
}

// Stricter than a browser, which takes "1,http" for a host, "1.5" for an
// address and "ann@a.example" for a URL. In a feed those are mistakes.
bool RuleParser::ParseUrl(std::string_view text) {
  if (text.contains('\t') || !url_.Parse(text) ||
      (url_.had_user() && !url_.had_scheme()))
    return false;
  const std::string_view host = url_.host();
  if (url_.is_address()) {
    return !host.starts_with("0.") &&
           (url_.had_scheme() || text.starts_with('[') ||
            text.starts_with(host));
  }
  return host != "." && host.size() <= kMaxHostBytes &&
         kHostCharacters.HasAll(host) && !EndsInNumber(host);
}

absl::StatusOr<Rule> RuleParser::ParseRange(std::string_view text) {
  SKETCHD_ASSIGN_OR_RETURN(
      const AddressRange range,
      AddressRange::Parse(text.contains('[') ? Refanged(text) : text));
  url_.Parse(range.first.Host());
  if (range.extent() == 0) return HostRule(Scope::kHost, url_.host());
  return Rule{range.first.BlockKey(range.span()), Scope::kRange,
              text_ = range.Text()};
}

absl::StatusOr<Rule> RuleParser::Parse(std::string_view text,
                                       std::optional<Scope> scope) {
  if (scope ? scope == Scope::kRange : IsRange(text)) return ParseRange(text);
  if (scope >= Scope::kHost && IsRange(text))
    return InvalidArgument("a range of addresses, and not a host name");
  const bool is_wildcard = IsWildcard(text);
  const std::string_view address = text.substr(text.starts_with("*.") ? 2 : 0);
  if (!ParseUrl(address) && !ParseUrl(Refanged(address)) &&
      !ParseUrl(std::format("[{}]", address))) {
    return InvalidArgument("not a URL or a host name");
  }
  if (is_wildcard && (url_.text().size() > url_.host().size() + 1 ||
                      scope.value_or(Scope::kDomain) != Scope::kDomain)) {
    return InvalidArgument(
        "a wildcard can only stand for a whole domain, so it takes no path or "
        "other scope");
  }
  if (!scope) scope = ScopeInFeed(url_);
  if (scope == Scope::kDirectory && url_.path() == "/") scope = Scope::kHost;
  if (scope >= Scope::kHost)
    return HostRule(url_.is_address() ? Scope::kHost : *scope, url_.host());

  Rule rule{WalkPath(url_, [](Hash) {}), *scope, url_.without_query()};
  if (scope == Scope::kUrl && HasQuery(url_)) {
    rule = {Extend(rule.key, url_.query()), Scope::kUrl, url_.text()};
  } else if (scope == Scope::kDirectory && !rule.text.ends_with('/')) {
    rule.text = text_.assign(rule.text).append("/");
  }
  if (rule.text.size() <= kMaxRuleBytes) return rule;
  return InvalidArgument("longer than {} bytes", FormatCount(kMaxRuleBytes));
}

}  // namespace sketchd::blocklist
