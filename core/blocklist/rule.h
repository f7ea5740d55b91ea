// A rule covers some URLs, and has a key by which they find it. Both are part
// of the stored format.

#ifndef SKETCHD_CORE_BLOCKLIST_RULE_H_
#define SKETCHD_CORE_BLOCKLIST_RULE_H_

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

// Narrowest first.
enum class Scope : uint8_t {
  kUrl,        // "a.example/x?q". One without a query covers any query.
  kDirectory,  // "a.example/kit/" covers /kit and /kit/a, not /kitchen.
  kHost,       // "a.example".
  kDomain,     // "a.example" and its subdomains.
};

struct Rule {
  bool Covers(const Url& url) const;
  std::strong_ordering operator<=>(const Rule&) const = default;

  Hash key = 0;
  Scope scope = Scope::kUrl;
  std::string_view text;
};

// Appends the key of every rule that could cover `url`, narrowest first: about
// one for each directory and label. Rules that differ in scope alone share a
// key.
void AppendKeys(const Url& url, Hashes& keys);

// For the canonical name of a host or domain.
Rule HostRule(Scope scope, std::string_view name);

// Reads rules as people and feeds write them, defanged ones too.
class RuleParser {
 public:
  // The rule is valid until the next call. With no scope, "*.a.example" is a
  // domain, and the rest is as a feed means it: a bare site is a domain, a path
  // that ends in a slash a directory, and any other a URL.
  absl::StatusOr<Rule> Parse(std::string_view text, std::optional<Scope> scope);

  // Of the last rule.
  const Url& url() const { return url_; }

 private:
  bool ParseUrl(std::string_view text);

  Url url_;
  std::string directory_;
};

// Whether `text` starts with "*." or ".", and so names a domain.
bool IsWildcard(std::string_view text);

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_RULE_H_
