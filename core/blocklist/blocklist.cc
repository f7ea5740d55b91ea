// A blocklist's answers, sizes and stored form. Its changes are in changes.cc.

#include "core/blocklist/blocklist.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "core/blocklist/covers.h"
#include "core/blocklist/protected_hosts.h"

namespace sketchd {
namespace {

using blocklist::Own;
using blocklist::PrefixSet;
using blocklist::RangeRule;
using blocklist::Rule;
using blocklist::RuleSet;
using blocklist::Source;
using blocklist::Verdict;

// The bits of the byte that says what a stored source has.
constexpr uint8_t kHasUndo = 1;
constexpr uint8_t kHasFolder = 2;

bool AnyRule(const Rule& /*rule*/) { return true; }

void SetRule(blocklist::Match& match, const Rule& rule,
             std::string_view source) {
  match = {match.index, rule.scope, std::string(rule.text),
           std::string(source)};
}

RuleSet LoadRules(Reader& reader) {
  absl::StatusOr<RuleSet> rules =
      RuleSet::FromRecords(reader.Get<std::string>());
  reader.Expect(rules.ok(), MessageOf(rules.status()));
  return std::move(rules).value_or(RuleSet());
}

}  // namespace

absl::StatusOr<BlocklistSpec> Blocklist::Resolve(const Spec& spec) {
  if (spec.prefix_bits >= PrefixSet::kMinBits &&
      spec.prefix_bits <= PrefixSet::kMaxBits)
    return spec;
  return InvalidArgument("prefix_bits must be from {} to {}, not {}",
                         PrefixSet::kMinBits, PrefixSet::kMaxBits,
                         spec.prefix_bits);
}

absl::StatusOr<Blocklist> Blocklist::Create(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  Blocklist list(spec);
  list.own_[static_cast<size_t>(Own::kProtected)] =
      blocklist::DefaultProtectedHosts();
  list.held_back_ = RulesCovering(list.own(Own::kProtected));
  return list;
}

std::string Blocklist::Guarantee(const Spec& spec) {
  return std::format(
      "Blocks exactly the URLs that its rules cover. For each million rules, a "
      "mirror asks the server about {:.1g} of innocent URLs.",
      std::min(1.0, std::ldexp(5e6, -static_cast<int>(spec.prefix_bits))));
}

uint64_t Blocklist::BytesAt(const Spec& /*spec*/, uint64_t load) {
  constexpr uint64_t kEmptyBytes = 20 << 10;
  return std::max(load, kEmptyBytes);
}

blocklist::Verdicts Blocklist::Check(Items urls) const {
  blocklist::Verdicts answer{std::vector<Verdict>(urls.size(), Verdict::kClean),
                             {},
                             filter_.version()};
  const bool allows_some = !own(Own::kAllowed).empty();
  filter_.Screen(urls, [&](size_t i, const blocklist::Screened& url) {
    if (!url.valid) answer.verdicts[i] = Verdict::kInvalid;
    if (!url.is_flagged() && !allows_some) return;
    blocklist::Match match{i};
    std::optional<Verdict> verdict = MatchOwn(url, match);
    if (!verdict && (MatchSources(url, match) || MatchRanges(url, match)))
      verdict = Verdict::kBlocked;
    if (!verdict) return;
    answer.verdicts[i] = *verdict;
    answer.matches.push_back(std::move(match));
  });
  return answer;
}

std::vector<blocklist::Cover> Blocklist::Explain(Items urls) const {
  using enum blocklist::Standing;
  std::vector<blocklist::Cover> covers;
  filter_.Screen(urls, [&](size_t i, const blocklist::Screened& url) {
    const auto add_all = [&](const RuleSet& rules, std::string_view source,
                             auto standing_of) {
      HasCover(rules, url.keys, url.url, [&](const Rule& rule) {
        SetRule(
            covers.emplace_back(blocklist::Match{i}, standing_of(rule)).match,
            rule, source);
        return false;  // So the search goes on.
      });
    };
    if (!url.valid) return;
    add_all(own(Own::kBlocked), blocklist::kOperator,
            [](const Rule&) { return kBlocks; });
    add_all(own(Own::kAllowed), blocklist::kOperator,
            [](const Rule&) { return kAllows; });
    for (const auto& [name, source] : sources_) {
      add_all(source.rules, name, [&](const Rule& rule) {
        if (!Blocks(rule))
          return IsException(rule.effect) ? kExcepts : kHeldBack;
        return Decides(source.rules, rule, url) ? kBlocks : kLifted;
      });
    }
  });
  return covers;
}

std::string Blocklist::FilterUpdateFrom(blocklist::Version version) const {
  if (version == filter_.version()) return filter_.Update(version, {});
  const auto toggles = history_.TogglesSince(version);
  return toggles ? filter_.Update(version, *toggles) : filter_.Whole();
}

// Allow rules are not in the filter, or a popular one would keep mirrors
// asking.
std::optional<Verdict> Blocklist::MatchOwn(const blocklist::Screened& url,
                                           blocklist::Match& match) const {
  for (const Hash key : url.keys) {
    const auto allow = FindCover(own(Own::kAllowed), key, url.url, AnyRule);
    const auto block =
        url.hits.empty() ? std::nullopt
                         : FindCover(own(Own::kBlocked), key, url.url, AnyRule);
    if (!allow && !block) continue;
    const bool blocks = block && (!allow || *block < *allow);
    SetRule(match, blocks ? *block : *allow, blocklist::kOperator);
    return blocks ? Verdict::kBlocked : Verdict::kAllowed;
  }
  const auto allow = FindRange(own(Own::kAllowed), url.url, AnyRule);
  const auto block = FindRange(own(Own::kBlocked), url.url, AnyRule);
  if (!allow && !block) return std::nullopt;
  const bool allows = IsNarrower(allow, block);
  SetRule(match, allows ? allow->rule : block->rule, blocklist::kOperator);
  return allows ? Verdict::kAllowed : Verdict::kBlocked;
}

bool Blocklist::Blocks(const Rule& rule) const {
  return !IsException(rule.effect) && !IsHeldBack(rule, held_back_);
}

bool Blocklist::HasPatterns() const {
  return std::ranges::any_of(sources_, [](const auto& entry) {
    return entry.second.rules.has_patterns();
  });
}

// Exceptions are not in the filter, so each of the URL's keys may have one.
bool Blocklist::Decides(const RuleSet& rules, const Rule& rule,
                        const blocklist::Screened& url) const {
  const auto lifts = [&](const Rule& other) { return other.Outranks(rule); };
  return Blocks(rule) &&
         !(rules.has_effects() && HasCover(rules, url.keys, url.url, lifts));
}

bool Blocklist::MatchSources(const blocklist::Screened& url,
                             blocklist::Match& match) const {
  for (const Hash key : url.hits) {
    for (const auto& [name, source] : sources_) {
      const auto decides = [&](const Rule& rule) {
        return Decides(source.rules, rule, url);
      };
      if (const auto rule = FindCover(source.rules, key, url.url, decides)) {
        SetRule(match, *rule, name);
        return true;
      }
    }
  }
  return false;
}

bool Blocklist::MatchRanges(const blocklist::Screened& url,
                            blocklist::Match& match) const {
  if (!url.is_in_range) return false;
  std::optional<RangeRule> narrowest;
  for (const auto& [name, source] : sources_) {
    const auto found = FindRange(source.rules, url.url, [&](const Rule& rule) {
      return Decides(source.rules, rule, url);
    });
    if (!IsNarrower(found, narrowest)) continue;
    narrowest = found;
    SetRule(match, found->rule, name);
  }
  return narrowest.has_value();
}

absl::StatusOr<blocklist::Verdicts> Blocklist::Ask(Union<Blocklist> lists,
                                                   const Question& urls) {
  if (lists.empty()) return NotFound("there is no list to check against");
  return lists[0]->Check(urls);
}

Stats Blocklist::stats() const {
  const PrefixSet& prefixes = filter_.prefixes();
  Stats stats{own(Own::kBlocked).size(),
              prefixes.bytes() + filter_.ranges().bytes() + history_.bytes() +
                  held_back_.bytes(),
              static_cast<double>(prefixes.size()) /
                  static_cast<double>(uint64_t{1} << prefixes.bits())};
  for (const RuleSet& rules : own_) stats.bytes += rules.bytes();
  for (const auto& [name, source] : sources_) {
    stats.items += source.rules.size();
    stats.bytes +=
        source.rules.bytes() + (source.undo ? source.undo->changed.bytes() : 0);
  }
  return stats;
}

void Blocklist::Save(Writer& writer) const {
  writer.Put(filter_.version());
  for (const RuleSet& rules : own_) writer.Put(rules.records());
  writer.Put(uint64_t{sources_.size()});
  for (const auto& [name, source] : sources_) {
    writer.Put(name);
    writer.Put(source.rules.records());
    writer.Put(source.loaded);
    writer.Put(static_cast<uint8_t>((source.undo ? kHasUndo : 0) |
                                    (source.folder ? kHasFolder : 0)));
    if (source.folder) writer.Put(*source.folder);
    if (!source.undo) continue;
    writer.Put(source.undo->changed.records());
    writer.Put(source.undo->loaded);
  }
  writer.Put(last_loaded_);
  history_.Save(writer);
}

Blocklist Blocklist::Load(const Spec& spec, Reader& reader) {
  Blocklist list(spec);
  const auto version = reader.Get<blocklist::Version>();
  for (RuleSet& rules : list.own_) rules = LoadRules(reader);
  list.held_back_ = RulesCovering(list.own(Own::kProtected));
  reader.ForEach([&] {
    const auto name = reader.Get<std::string>();
    reader.Expect(CheckSourceName(name).ok(), "a source's name is impossible");
    Source& source = list.sources_[name];
    source.rules = LoadRules(reader);
    reader.Get(source.loaded);
    const auto has = reader.Get<uint8_t>();
    reader.Expect(has <= (kHasUndo | kHasFolder), "a source is impossible");
    if (has & kHasFolder) source.folder = reader.Get<uint64_t>();
    if (has & kHasUndo)
      source.undo = {LoadRules(reader), reader.Get<blocklist::Version>()};
  });
  reader.Get(list.last_loaded_);
  list.history_ = blocklist::FilterHistory::Load(spec.prefix_bits, reader);

  blocklist::Prefixes prefixes;
  const auto add = [&](const Rule& rule) {
    if (rule.scope != blocklist::Scope::kRange)
      prefixes.push_back(list.filter_.prefixes().PrefixOf(rule.key));
  };
  std::ranges::for_each(list.own(Own::kBlocked), add);
  for (const auto& [name, source] : list.sources_) {
    for (const Rule rule : source.rules) {
      if (list.Blocks(rule)) add(rule);
    }
  }
  std::ranges::sort(prefixes);
  prefixes.erase(std::ranges::unique(prefixes).begin(), prefixes.end());
  list.filter_.Advance(prefixes, version);
  list.filter_.Advance(list.WrongEdges(), version);
  list.filter_.set_has_patterns(list.HasPatterns());
  return list;
}

}  // namespace sketchd
