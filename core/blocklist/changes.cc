// How a blocklist changes, and keeps its filter true.

#include <algorithm>
#include <format>
#include <utility>

#include "core/base/text.h"
#include "core/blocklist/blocklist.h"
#include "core/blocklist/protected_hosts.h"

namespace sketchd {
namespace {

using blocklist::NoSuchSource;
using blocklist::Own;
using blocklist::Rule;
using blocklist::RuleSet;
using blocklist::Scope;
using blocklist::Source;
using blocklist::Version;

constexpr size_t kMaxSources = 256;
constexpr size_t kMaxSourceNameBytes = 255;
// An edit copies the set, so more than this belongs in a source.
constexpr uint64_t kMaxOwnBytes = 16 << 20;

// `changed` is the rules in just one of the two.
blocklist::Changed Tally(std::string source, const RuleSet& before,
                         const RuleSet& after, const RuleSet& changed) {
  const uint64_t added = (changed.size() + after.size() - before.size()) / 2;
  return {0, std::move(source), added, changed.size() - added};
}

absl::Status Shrinks(std::string_view how) {
  return FailedPrecondition(
      "the feed {}, so it may be broken and was not loaded; if that is right, "
      "use --allow-shrink",
      how);
}

}  // namespace

absl::Status Blocklist::CheckSourceName(std::string_view name) {
  if (!name.empty() && name.size() <= kMaxSourceNameBytes &&
      Printable(name) == name && name != blocklist::kOperator) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "a source's name must be 1 to {} bytes of printable UTF-8, other than "
      "{}",
      kMaxSourceNameBytes, Quoted(blocklist::kOperator));
}

// A load adds its rules, their index and their part of the filter. The old ones
// that it replaces stay for rollback, with up to as many new ones again.
absl::StatusOr<uint64_t> Blocklist::LoadOf(const Spec& /*spec*/,
                                           const Input& change) {
  const auto* file = std::get_if<blocklist::LoadFile>(&change.what);
  const auto* load =
      file ? &file->load : std::get_if<blocklist::LoadSource>(&change.what);
  if (load == nullptr) return 0;
  SKETCHD_RETURN_IF_ERROR(CheckSourceName(load->source));
  if (load->records.empty() && !load->allow_shrink)
    return Shrinks("has no rules");
  return load->records.size() * 5 / 2;
}

absl::StatusOr<blocklist::Changed> Blocklist::Apply(const Input& change) {
  SKETCHD_RETURN_IF_ERROR(LoadOf(spec_, change).status());
  const Version from = filter_.version();
  const Version version = std::max(from + 1, change.stamp);
  SKETCHD_ASSIGN_OR_RETURN(
      Made made,
      std::visit([&](const auto& what) { return Make(what, version); },
                 change.what));
  blocklist::Toggles toggles = WrongInFilter(made.touched);
  if (made.touched.has_ranges()) toggles.append_range(WrongEdges());
  filter_.Advance(toggles, version);
  filter_.set_has_patterns(HasPatterns());
  history_.Record(from, std::move(toggles),
                  filter_.prefixes().size() + filter_.ranges().edges().size());
  made.receipt.version = version;
  return std::move(made.receipt);
}

absl::StatusOr<Blocklist::Made> Blocklist::Make(const blocklist::LoadFile& file,
                                                Version version) {
  return Make(file.load, version, &file);
}

absl::StatusOr<Blocklist::Made> Blocklist::Make(
    const blocklist::LoadSource& load, Version version,
    const blocklist::LoadFile* file) {
  SKETCHD_ASSIGN_OR_RETURN(const RuleSet rules,
                           RuleSet::FromRecords(std::string(load.records)));
  const auto found = sources_.find(load.source);
  const bool is_first = found == sources_.end();
  if (is_first && sources_.size() >= kMaxSources) {
    return ResourceExhausted("a list can have at most {} sources; drop one",
                             kMaxSources);
  }
  const Source old = is_first ? Source() : found->second;
  if (rules.records().size() + old.rules.records().size() >
      RuleSet::kMaxBytes) {
    return ResourceExhausted(
        "the old and new rules together pass {}; split the feed",
        FormatBytes(RuleSet::kMaxBytes));
  }
  const RuleSet changed = old.rules ^ rules;
  if (file && file->names_source && old.folder && file->folder != old.folder &&
      !old.rules.empty() && changed.size() == old.rules.size() + rules.size()) {
    return FailedPrecondition(
        "the source {} came from a file in another folder, and shares no rule "
        "with this one; give this feed its own name with --source, or that "
        "name to replace it",
        Quoted(load.source));
  }
  if (2 * rules.size() < old.rules.size() && !load.allow_shrink) {
    return Shrinks(std::format("has {} rules, under half of the {} that it had",
                               FormatCount(rules.size()),
                               FormatCount(old.rules.size())));
  }
  if (is_first || !changed.empty()) {
    sources_[load.source] = {
        rules, version,
        Source::Undo{is_first ? RuleSet() : changed, old.loaded}};
    last_loaded_ = load.source;
  } else {
    // A timer that loads a bad feed again must not cost the way back.
    found->second.loaded = version;
  }
  sources_[load.source].folder = file ? file->folder : old.folder;
  return Made{Tally(load.source, old.rules, rules, changed), changed};
}

absl::StatusOr<Blocklist::Made> Blocklist::Make(
    const blocklist::DropSource& drop, Version /*version*/) {
  const auto node = sources_.extract(drop.source);
  if (!node) return NoSuchSource(drop.source);
  if (drop.source == last_loaded_) last_loaded_.clear();
  const RuleSet& rules = node.mapped().rules;
  return Made{Tally(drop.source, rules, {}, rules), rules};
}

absl::StatusOr<Blocklist::Made> Blocklist::Make(
    const blocklist::RollBack& rollback, Version version) {
  const std::string name =
      rollback.source.empty() ? last_loaded_ : rollback.source;
  if (name.empty())
    return FailedPrecondition(
        "no load is left to undo, or its source is already gone; name a "
        "source");
  const auto found = sources_.find(name);
  if (found == sources_.end()) return NoSuchSource(name);
  const Source source = found->second;
  if (!source.undo) {
    return FailedPrecondition(
        "the last load of {} was already rolled back, and no earlier one is "
        "kept",
        Quoted(name));
  }
  if (source.undo->loaded == 0)
    return Make(blocklist::DropSource{name}, version);
  const RuleSet& changed = source.undo->changed;
  found->second = {source.rules ^ changed, source.undo->loaded, std::nullopt,
                   source.folder};
  return Made{Tally(name, source.rules, found->second.rules, changed), changed};
}

absl::StatusOr<Blocklist::Made> Blocklist::Make(const blocklist::EditOwn& edit,
                                                Version /*version*/) {
  SKETCHD_ASSIGN_OR_RETURN(RuleSet rules,
                           RuleSet::FromRecords(std::string(edit.records)));
  RuleSet& set = own_.at(static_cast<size_t>(edit.set));
  const RuleSet next = edit.remove ? set - rules : set | rules;
  if (next.records().size() > kMaxOwnBytes) {
    return ResourceExhausted(
        "the operator's own rules would pass {}; load them as a source",
        FormatBytes(kMaxOwnBytes));
  }
  const Receipt receipt =
      Tally(std::string(blocklist::kOperator), set, next, set ^ next);
  set = next;
  if (edit.set == Own::kProtected) {
    const RuleSet before = std::exchange(held_back_, RulesCovering(set));
    return Made{receipt, before ^ held_back_};
  }
  if (edit.remove)
    return Made{receipt, edit.set == Own::kBlocked ? rules : RuleSet()};
  RuleSet& opposite = own_[static_cast<size_t>(
      edit.set == Own::kBlocked ? Own::kAllowed : Own::kBlocked)];
  const RuleSet taken = opposite ^ (opposite - rules);
  // A set that loses nothing stays a copy, so what is made from it is kept.
  opposite = opposite - taken;
  // Allow rules are not in the filter.
  return Made{receipt, edit.set == Own::kBlocked ? rules : taken};
}

blocklist::Prefixes Blocklist::WrongInFilter(const RuleSet& touched) const {
  const blocklist::PrefixSet& prefixes = filter_.prefixes();
  blocklist::Prefixes wrong;
  wrong.reserve(touched.size());
  std::optional<uint64_t> last;
  for (const Rule rule : touched) {
    if (rule.scope == Scope::kRange) continue;
    const uint64_t prefix = prefixes.PrefixOf(rule.key);
    if (std::exchange(last, prefix) != prefix &&
        prefixes.Contains(rule.key) != BlocksWithPrefix(prefix)) {
      wrong.push_back(prefix);
    }
  }
  return wrong;
}

// So a prefix leaves the filter only with the last rule that has it.
bool Blocklist::BlocksWithPrefix(uint64_t prefix) const {
  const blocklist::PrefixSet& prefixes = filter_.prefixes();
  const auto any_in = [&](const RuleSet& rules, bool of_source) {
    for (const Rule rule : rules.From(prefixes.FirstKeyOf(prefix))) {
      if (prefixes.PrefixOf(rule.key) != prefix) break;
      if (rule.scope != Scope::kRange && (!of_source || Blocks(rule)))
        return true;
    }
    return false;
  };
  return std::ranges::any_of(sources_,
                             [&](const auto& entry) {
                               return any_in(entry.second.rules, true);
                             }) ||
         any_in(own(Own::kBlocked), false);
}

blocklist::RangeFilter::Edges Blocklist::WrongEdges() const {
  std::vector<blocklist::AddressRange> ranges;
  const auto add = [&](const RuleSet& rules) {
    if (!rules.has_ranges()) return;
    for (const Rule rule : rules) {
      if (rule.scope != Scope::kRange || IsException(rule.effect)) continue;
      if (const auto range = blocklist::AddressRange::Parse(rule.text);
          range.ok())
        ranges.push_back(*range);
    }
  };
  add(own(Own::kBlocked));
  for (const auto& [name, source] : sources_) add(source.rules);
  return filter_.ranges().Differences(blocklist::RangeFilter::EdgesOf(ranges));
}

}  // namespace sketchd
