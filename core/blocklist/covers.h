// Finds the rules of a set that cover a URL.

#ifndef SKETCHD_CORE_BLOCKLIST_COVERS_H_
#define SKETCHD_CORE_BLOCKLIST_COVERS_H_

#include <optional>

#include "core/blocklist/address.h"
#include "core/blocklist/rule_set.h"

namespace sketchd::blocklist {

// The narrowest rule with `key` that covers `url`, of those that are `wanted`.
std::optional<Rule> FindCover(const RuleSet& rules, Hash key, const Url& url,
                              auto wanted) {
  if (rules.empty()) return std::nullopt;
  for (const Rule rule : rules.From(key)) {
    if (rule.key != key) break;
    if (rule.Covers(url) && wanted(rule)) return rule;
  }
  return std::nullopt;
}

struct RangeRule {
  Rule rule;
  AddressRange range;
};

inline bool IsNarrower(const std::optional<RangeRule>& one,
                       const std::optional<RangeRule>& other) {
  return one && (!other || one->range.extent() < other->range.extent());
}

// The same among ranges. Each has the key of the smallest aligned block that
// holds it, so an address has one key to try for each size of block.
std::optional<RangeRule> FindRange(const RuleSet& rules, const Url& url,
                                   auto wanted) {
  if (!url.is_address() || !rules.has_ranges()) return std::nullopt;
  const Address address = Address::Parse(url.host()).value_or(Address());
  std::optional<RangeRule> narrowest;
  for (int span = 1; span <= address.bits(); ++span) {
    if (!rules.has_range_span(span)) continue;
    const Hash key = address.BlockKey(span);
    for (const Rule rule : rules.From(key)) {
      if (rule.key != key) break;
      const auto range = AddressRange::Parse(rule.text);
      if (rule.scope == Scope::kRange && range.ok() && range->Has(address) &&
          IsNarrower(RangeRule{rule, *range}, narrowest) && wanted(rule))
        narrowest = {rule, *range};
    }
  }
  return narrowest;
}

// Whether any rule that is `wanted` covers the URL, which has these keys.
bool HasCover(const RuleSet& rules, const Hashes& keys, const Url& url,
              auto wanted) {
  return std::ranges::any_of(
             keys,
             [&](Hash key) {
               return FindCover(rules, key, url, wanted).has_value();
             }) ||
         FindRange(rules, url, wanted).has_value();
}

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_COVERS_H_
