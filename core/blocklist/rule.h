// A rule covers some URLs, and has a key by which they find it. Both are part
// of the stored format.

#ifndef SKETCHD_CORE_BLOCKLIST_RULE_H_
#define SKETCHD_CORE_BLOCKLIST_RULE_H_

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "core/blocklist/url.h"
#include "core/sketch/hash.h"

namespace sketchd::blocklist {

inline constexpr size_t kMaxRuleBytes = 16 << 10;
inline constexpr size_t kMaxHostBytes = 253;

// The first four are in order, from the narrowest.
enum class Scope : uint8_t {
  kUrl,        // "a.example/x?q". One without a query covers any query.
  kDirectory,  // "a.example/kit/" covers /kit and /kit/a, not /kitchen.
  kHost,       // "a.example".
  kDomain,     // "a.example" and its subdomains.
  kAdblock,    // "||a.example/kit^"; see pattern.h.
  kRange,      // "192.0.2.0/24" or "192.0.2.5-192.0.2.9"; see address.h.
};

// What a source's rule does. Of those that cover a URL, the one that is last
// here decides for that source. The operator's own rules all have the first.
enum class Effect : uint8_t {
  kBlock,
  kExcept,
  kImportantBlock,
  kImportantExcept
};

inline bool IsException(Effect effect) {
  return effect == Effect::kExcept || effect == Effect::kImportantExcept;
}

struct Rule {
  bool Covers(const Url& url) const;
  // Whether it is an exception that lifts `block`, of the same source, where
  // both cover a URL.
  bool Outranks(const Rule& block) const {
    return IsException(effect) && effect > block.effect;
  }
  // The shortest URL that it covers, without a scheme.
  std::string FirstUrl() const;
  std::strong_ordering operator<=>(const Rule&) const = default;

  Hash key = 0;
  Scope scope = Scope::kUrl;
  std::string_view text;
  Effect effect = Effect::kBlock;
};

// Appends the key of every rule that could cover `url`, narrowest first: about
// one for each directory and label. Rules that differ in scope alone share a
// key.
void AppendKeys(const Url& url, Hashes& keys);

// Calls `visit` with each domain above the URL's host that a rule could name,
// narrowest first.
void ForEachDomainAbove(const Url& url, auto visit) {
  if (url.is_address()) return;
  const std::string_view host = url.host();
  const size_t too_long =
      host.size() - std::min(host.size(), kMaxHostBytes + 1);
  for (size_t dot = host.find('.', too_long); dot != host.npos;
       dot = host.find('.', dot + 1))
    visit(host.substr(dot + 1));
}

// For the canonical name of a host or domain.
Rule HostRule(Scope scope, std::string_view name);

// Reads rules as people and feeds write them, defanged ones too.
class RuleParser {
 public:
  // The scope must not be kAdblock. The rule is valid until the next call. With
  // no scope, "*.a.example" is a domain, and the rest is as a feed means it: a
  // range of addresses is that, a bare site a domain, a path that ends in a
  // slash a directory, and any other a URL. A range of one address gives the
  // rule for that host.
  absl::StatusOr<Rule> Parse(std::string_view text, std::optional<Scope> scope);

  // Of the last rule. For a range, it is the first address.
  const Url& url() const { return url_; }

 private:
  bool ParseUrl(std::string_view text);
  absl::StatusOr<Rule> ParseRange(std::string_view text);

  Url url_;
  std::string text_;  // Of a rule whose text is no part of its URL.
};

// Whether `text` is meant as a range of addresses, defanged or not.
bool IsRange(std::string_view text);

// Whether `text` starts with "*." or ".", and so names a domain.
bool IsWildcard(std::string_view text);

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_RULE_H_
