#include "cli/holes.h"

#include <algorithm>
#include <format>

#include "core/blocklist/covers.h"
#include "core/blocklist/lifts.h"
#include "core/blocklist/pattern.h"

namespace sketchd::cli {
namespace {

using blocklist::AddressRange;
using blocklist::Rule;
using blocklist::Scope;
using blocklist::Url;

Url FirstUrlOf(const Rule& rule) {
  Url url;
  url.Parse(rule.FirstUrl());
  return url;
}

// The rule that blocks `url`, if one does.
std::optional<blocklist::Match> FindBlock(const Blocklist& list,
                                          std::string_view url) {
  blocklist::Verdicts answer = list.Check({&url, 1});
  if (answer.verdicts[0] != blocklist::Verdict::kBlocked) return std::nullopt;
  return std::move(answer.matches[0]);
}

// Such as an exception for what another source blocks. Any holes in the rule
// that overrules it are holes by themselves.
bool IsOverruled(const Blocklist& list, const Rule& exception) {
  const Url url = FirstUrlOf(exception);
  const auto block = FindBlock(list, url.text());
  return block && CoversWhole({.scope = block->scope, .text = block->rule},
                              exception, url);
}

}  // namespace

Holes::Holes(const Blocklist& list) : list_(list) {
  std::vector<Rule> holes(std::from_range, list.own(blocklist::Own::kAllowed));
  for (const auto& [name, source] : list.sources()) {
    for (const Rule rule : source.rules) {
      if (IsException(rule.effect) && !IsOverruled(list, rule))
        holes.push_back({rule.key, rule.scope, rule.text});
    }
  }
  rules_ = blocklist::RuleSet::Of(std::move(holes));
  for (const Rule hole : rules_) Index(hole, FirstUrlOf(hole));

  if (!addresses_.empty()) FindOpenAddresses();
}

// The list's verdict is the same from one edge of a rule to the next, so it is
// asked at each edge that lies in a hole.
void Holes::FindOpenAddresses() {
  std::vector<blocklist::Address> edges;
  const auto add_edges = [&](const AddressRange& range) {
    edges.insert(edges.end(),
                 {range.first, {range.last.is_v6, range.last.number + 1}});
  };
  const auto add_rules = [&](const blocklist::RuleSet& rules) {
    for (const Rule rule : rules) {
      if (rule.scope != Scope::kRange && rule.scope != Scope::kHost) continue;
      if (rule.scope == Scope::kRange || blocklist::Address::Parse(rule.text))
        add_edges(AddressRange::Parse(rule.text).value_or(AddressRange()));
    }
  };
  add_rules(list_.own(blocklist::Own::kBlocked));
  for (const auto& [name, source] : list_.sources()) add_rules(source.rules);
  std::ranges::for_each(addresses_, add_edges);
  std::ranges::sort(edges);

  std::ranges::sort(addresses_);
  auto edge = edges.begin();
  for (const AddressRange& hole : std::exchange(addresses_, {})) {
    edge = std::lower_bound(edge, edges.end(), hole.first);
    while (edge != edges.end() && *edge <= hole.last) {
      AddressRange part{*edge, hole.last};
      edge = std::upper_bound(edge, edges.end(), part.first);
      if (edge != edges.end() && *edge <= hole.last)
        part.last.number = edge->number - 1;
      const std::string host = part.first.Host();
      const bool is_blocked = IsBlockedWithItsHost(host + "/%00");
      const bool has_open_page =
          is_blocked && AreIn(blocklist::HostRule(Scope::kHost, host));
      opened_addresses_ += has_open_page;
      if (!is_blocked || has_open_page) addresses_.push_back(part);
    }
  }
}

void Holes::Index(const Rule& hole, const Url& url) {
  const auto range =
      AddressRange::Parse(hole.scope == Scope::kRange ? hole.text : url.host());
  if (range.ok()) addresses_.push_back(*range);
  if (hole.scope == Scope::kRange) return;
  by_host_[std::string(url.host())].push_back(hole);
  ForEachDomainAbove(
      url, [&](std::string_view domain) { domains_above_.emplace(domain); });
}

bool Holes::IsBlockedWithItsHost(std::string_view url) const {
  const auto block = FindBlock(list_, url);
  return block && block->scope >= Scope::kHost &&
         block->scope != Scope::kAdblock;
}

bool Holes::AreIn(const Rule& rule) const {
  if (by_host_.empty()) return false;
  const Url url = FirstUrlOf(rule);
  const std::string host(url.host());
  if (rule.scope == Scope::kDomain && domains_above_.contains(host))
    return true;
  bool found = false;
  const auto look_at = [&](std::string_view name) {
    const auto holes = by_host_.find(std::string(name));
    if (holes == by_host_.end()) return;
    for (const Rule& hole : holes->second) {
      if (hole.scope == Scope::kAdblock) {
        // It has any letter case, and may reach down from a domain above.
        const auto pattern = blocklist::Pattern::Of(hole.text);
        found |= (name == host || pattern.with_subdomains) &&
                 !IsBlockedWithItsHost(std::format("{}{}", host, pattern.path));
      } else {
        found |= name == host && rule.Covers(FirstUrlOf(hole)) &&
                 (hole.scope < rule.scope ||
                  (hole.scope == rule.scope && hole.text != rule.text));
      }
    }
  };
  look_at(host);
  ForEachDomainAbove(url, look_at);
  return found;
}

bool Holes::Cover(const Rule& rule) const {
  if (rules_.empty()) return false;
  const Url url = FirstUrlOf(rule);
  Hashes keys;
  AppendKeys(url, keys);
  AppendPatternKeys(url, keys);
  return HasCover(rules_, keys, url, [&](const Rule& hole) {
    return CoversWhole(hole, rule, url);
  });
}

std::vector<AddressRange> Holes::Around(AddressRange range) const {
  std::vector<AddressRange> parts;
  for (auto hole = std::ranges::lower_bound(addresses_, range.first, {},
                                            &AddressRange::last);
       hole != addresses_.end() && hole->first <= range.last; ++hole) {
    if (range.first < hole->first)
      parts.push_back(
          {range.first, {range.first.is_v6, hole->first.number - 1}});
    if (range.last <= hole->last) return parts;
    range.first.number = hole->last.number + 1;
  }
  parts.push_back(range);
  return parts;
}

}  // namespace sketchd::cli
