#include "cli/zone.h"

#include <algorithm>
#include <format>
#include <utility>

#include "core/blocklist/characters.h"

namespace sketchd::cli {
namespace {

using blocklist::Effect;
using blocklist::FeedReport;

constexpr int kLastLevel = std::to_underlying(Effect::kImportantExcept);
constexpr char kTooDeep[] = "a block inside too many exceptions";

bool Blocks(int level) { return level % 2 == 0; }

// The level that a statement needs inside `outer`, or `outer` if none is left.
int LevelInside(int outer, bool blocks) {
  return std::min(outer + (Blocks(outer) != blocks), kLastLevel);
}

// Whether such a statement gives a rule. One that blocks does so even inside a
// block, which may be held back.
bool NeedsRule(int outer, bool blocks) {
  return blocks ? Blocks(LevelInside(outer, true)) : Blocks(outer);
}

}  // namespace

std::string CanonicalName(std::string_view name) {
  std::string host;
  const bool is_valid =
      blocklist::kTypedNameCharacters.HasAll(name) &&
      blocklist::AppendHost(name, host) != blocklist::HostType::kInvalid &&
      host != "." && host.size() <= blocklist::kMaxHostBytes &&
      blocklist::kHostCharacters.HasAll(host);
  return is_valid ? host : "";
}

void Zone::DecideRange(std::string_view cidr, FeedLine line,
                       const char* reason) {
  const auto range = blocklist::AddressRange::Parse(cidr);
  if (!range.ok())
    return feed_.Record(FeedReport::kInvalid, line.text, line.number,
                        MessageOf(range.status()));
  ranges_.emplace_back(*range, Statement{line, kDomain, reason});
}

void Zone::Decide(std::string_view name, Reach reach, FeedLine line,
                  const char* reason) {
  const Statement statement{line, reach, reason};
  const auto [text, number] = line;
  std::string canonical = CanonicalName(name);
  if (canonical.empty())
    return feed_.Record(FeedReport::kInvalid, text, number, "not a host name");
  auto found = by_name_.find(canonical);
  if (found == by_name_.end()) {
    Entry& entry = entries_.emplace_back(std::move(canonical));
    found = by_name_.emplace(entry.name, &entry).first;
  }

  // Of two statements on just the same names, one has no effect.
  Statement kept;
  Statement lost;
  for (const Reach part : {kName, kSubdomains}) {
    if ((statement.reach & part) == 0) continue;
    Statement& place =
        part == kName ? found->second->of_name : found->second->of_subdomains;
    if (!place.is_made() || place.reach != statement.reach) {
      if (!place.is_made() || place.reach == kDomain) place = statement;
      continue;
    }
    lost = place.blocks() && !statement.blocks()
               ? std::exchange(place, statement)
               : statement;
    kept = place;
  }
  if (!lost.is_made()) return;
  const bool agree = lost.blocks() == kept.blocks();
  feed_.Record(agree ? FeedReport::kDuplicate : FeedReport::kHeldBack,
               lost.line.text, lost.line.number,
               std::format("{} line {}", agree ? "as on" : "let through by",
                           kept.line.number));
}

Zone::Level Zone::LevelAbove(std::string_view name) const {
  while (name.contains('.')) {
    name.remove_prefix(name.find('.') + 1);
    const auto found = by_name_.find(name);
    if (found != by_name_.end() && found->second->of_subdomains.is_made())
      return LevelInside(LevelAbove(name),
                         found->second->of_subdomains.blocks());
  }
  return kNone;
}

void Zone::Finish() {
  for (const Entry& entry : entries_) AddRules(entry);
  AddRanges();
}

void Zone::ReportNoEffect(const Statement& statement) {
  feed_.AddUnsupported(statement.line.text, statement.line.number,
                       statement.blocks() ? kTooDeep : statement.reason);
}

void Zone::AddRanges() {
  // Each comes after those around it, and a permit after a block of just the
  // same.
  std::ranges::sort(ranges_, {}, [](const auto& entry) {
    return std::tuple(entry.first.first, ~entry.first.extent(),
                      !entry.second.blocks());
  });
  std::vector<std::pair<blocklist::AddressRange, Level>> around;
  for (const auto& [range, statement] : ranges_) {
    while (!around.empty() && !around.back().first.Has(range.first))
      around.pop_back();
    const Level outer = around.empty() ? kNone : around.back().second;
    const Level level =
        around.emplace_back(range, LevelInside(outer, statement.blocks()))
            .second;
    NeedsRule(outer, statement.blocks())
        ? AddRule(range.Text(), blocklist::Scope::kRange, level, statement.line)
        : ReportNoEffect(statement);
  }
}

// A rule for a domain takes in its own name, so a second rule may have to take
// that out again.
void Zone::AddRules(const Entry& entry) {
  const auto& [name, of_name, of_subdomains] = entry;
  const Level outer = LevelAbove(name);
  Level domain = outer;
  bool has_domain_rule = false;
  if (of_subdomains.is_made()) {
    domain = LevelInside(outer, of_subdomains.blocks());
    has_domain_rule = NeedsRule(outer, of_subdomains.blocks());
    has_domain_rule
        ? AddRule(name, blocklist::Scope::kDomain, domain, of_subdomains.line)
        : ReportNoEffect(of_subdomains);
  }
  if (of_name.line.number == of_subdomains.line.number) return;

  const bool blocks = of_name.is_made() ? of_name.blocks() : Blocks(outer);
  const Level host = LevelInside(domain, blocks);
  if (host != domain ||
      (of_name.is_made() && Blocks(host) && !has_domain_rule)) {
    AddRule(name, blocklist::Scope::kHost, host,
            of_name.is_made() ? of_name.line : of_subdomains.line);
  } else if (of_name.is_made() && has_domain_rule && Blocks(host) == blocks) {
    feed_.Record(FeedReport::kAccepted, of_name.line.text, of_name.line.number);
  } else if (of_name.is_made()) {
    ReportNoEffect(of_name);
  }
}

void Zone::AddRule(std::string_view name, blocklist::Scope scope, Level level,
                   FeedLine line) {
  const auto effect = static_cast<Effect>(level);
  if (effect == Effect::kBlock) return feed_.Add(name, line.number, scope);
  // Adblock's syntax is how a load says a rule's effect.
  const std::string pattern =
      scope == blocklist::Scope::kRange
          ? std::string(name)
          : std::format("{}{}^",
                        scope == blocklist::Scope::kDomain ? "||" : "|http://",
                        name);
  feed_.Add(std::format("{}{}{}", IsException(effect) ? "@@" : "", pattern,
                        effect >= Effect::kImportantBlock ? "$important" : ""),
            line.number, blocklist::Scope::kAdblock);
}

}  // namespace sketchd::cli
