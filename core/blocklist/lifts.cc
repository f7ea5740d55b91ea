#include "core/blocklist/lifts.h"

#include "core/blocklist/covers.h"
#include "core/blocklist/pattern.h"

namespace sketchd::blocklist {

bool CoversWhole(const Rule& wide, const Rule& rule, const Url& url) {
  if (wide.scope == rule.scope && wide.text == rule.text) return true;
  if (!wide.Covers(url)) return false;
  if (rule.scope == Scope::kRange) {
    const auto outer = AddressRange::Parse(wide.text);
    const auto inner = AddressRange::Parse(rule.text);
    return wide.scope == Scope::kRange && outer.ok() && inner.ok() &&
           outer->Has(inner->last);
  }
  if (wide.scope == Scope::kAdblock) return rule.scope == Scope::kUrl;
  if (rule.scope != Scope::kAdblock) return wide.scope >= rule.scope;
  return wide.scope >= (Pattern::Of(rule.text).with_subdomains ? Scope::kDomain
                                                               : Scope::kHost);
}

bool Lifts::CoverWhole(const Rule& rule) {
  if (allowed_.empty() && !source_.has_effects()) return false;
  if (!url_.Parse(rule.FirstUrl())) return false;
  keys_.clear();
  AppendKeys(url_, keys_);
  if (source_.has_patterns()) AppendPatternKeys(url_, keys_);
  const auto allows = [&](const Rule& lift) {
    return CoversWhole(lift, rule, url_);
  };
  const auto excepts = [&](const Rule& lift) {
    return lift.Outranks(rule) && allows(lift);
  };
  return HasCover(allowed_, keys_, url_, allows) ||
         (source_.has_effects() && HasCover(source_, keys_, url_, excepts));
}

}  // namespace sketchd::blocklist
