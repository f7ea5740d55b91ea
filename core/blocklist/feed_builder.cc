#include "core/blocklist/feed_builder.h"

#include <libpsl.h>

#include <algorithm>
#include <format>
#include <tuple>

#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/blocklist/adblock.h"
#include "core/blocklist/address.h"
#include "core/blocklist/pattern.h"
#include "core/blocklist/protected_hosts.h"

namespace sketchd::blocklist {

bool IsPublicSuffix(std::string_view host) {
  return psl_is_public_suffix(psl_builtin(), std::string(host).c_str()) != 0;
}

namespace {

// Whether a wildcard, such as *.np, makes a suffix of every name beside `host`.
bool IsSuffixByWildcard(std::string_view host) {
  const size_t dot = host.find('.');
  return dot != host.npos &&
         IsPublicSuffix(std::format("any-label{}", host.substr(dot)));
}

// FAILED_PRECONDITION for addresses that a feed may not block.
absl::Status CheckAddresses(std::string_view text) {
  SKETCHD_ASSIGN_OR_RETURN(const AddressRange range, AddressRange::Parse(text));
  const int widest = range.first.is_v6 ? 16 : 8;
  if (range.extent() >> (range.first.bits() - widest) != 0)
    return FailedPrecondition("wider than a /{}", widest);
  if (range.TouchesReserved())
    return FailedPrecondition("private, loopback or reserved addresses");
  return absl::OkStatus();
}

FeedReport::Fate FateOf(const absl::Status& refusal) {
  if (absl::IsUnimplemented(refusal)) return FeedReport::kUnsupported;
  return absl::IsFailedPrecondition(refusal) ? FeedReport::kHeldBack
                                             : FeedReport::kInvalid;
}

}  // namespace

void FeedReport::Record(Fate fate, uint64_t line, std::string_view text,
                        std::string_view reason) {
  constexpr size_t kMaxTextBytes = 200;
  if (++counts[fate] > kMaxNotesPerFate || fate == kAccepted) return;
  notes.push_back({fate, line, Printable(text.substr(0, kMaxTextBytes)),
                   std::string(reason)});
}

absl::Status FeedBuilder::Add(std::string_view text, std::optional<Scope> scope,
                              uint64_t line) {
  if (records_.size() > RuleSet::kMaxBytes / 2) {
    return ResourceExhausted(
        "the feed's rules pass {}; split it into several sources",
        FormatBytes(RuleSet::kMaxBytes / 2.0));
  }
  const auto number =
      static_cast<uint32_t>(std::clamp<uint64_t>(line, 1, UINT32_MAX));
  const absl::Status status = scope == Scope::kAdblock
                                  ? AddAdblockLine(text, number)
                                  : AddEntry(text, scope, number);
  if (!status.ok())
    report_.Record(FateOf(status), line, text, MessageOf(status));
  return absl::OkStatus();
}

absl::Status FeedBuilder::AddEntry(std::string_view text,
                                   std::optional<Scope> scope, uint32_t line) {
  SKETCHD_ASSIGN_OR_RETURN(const Rule rule, parser_.Parse(text, scope));
  SKETCHD_RETURN_IF_ERROR(KeepUnlessTooWide(rule, line));
  // A feed may have written these for "&" and ".", or the site may really have
  // them.
  if (text.contains("&amp;") || text.contains("[.]")) {
    const auto twin =
        parser_.Parse(absl::StrReplaceAll({text.data(), text.size()},
                                          {{"&amp;", "&"}, {"[.]", "."}}),
                      scope);
    if (twin.ok()) KeepUnlessTooWide(*twin, 0).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status FeedBuilder::AddAdblockLine(std::string_view text, uint32_t line) {
  SKETCHD_ASSIGN_OR_RETURN(const AdblockLine parsed, AdblockLine::Parse(text));
  if (parsed.cancels) {
    cancelled_.insert(parsed.identity);
    ++report_.counts[FeedReport::kAccepted];
    return absl::OkStatus();
  }
  SKETCHD_ASSIGN_OR_RETURN(Rule rule, parsed.ToRule(parser_, pattern_text_));
  rule.effect = parsed.effect;
  SKETCHD_RETURN_IF_ERROR(KeepUnlessTooWide(rule, line));
  identities_.emplace_back(parsed.identity, entries_.size() - 1);
  return absl::OkStatus();
}

absl::Status FeedBuilder::KeepUnlessTooWide(Rule rule, uint32_t line) {
  const Url& url = parser_.url();
  const bool is_whole_host =
      rule.scope == Scope::kHost || rule.scope == Scope::kDomain;
  if (is_whole_host &&
      (url.path() != "/" || url.query().size() > 1 || url.had_fragment()))
    return InvalidArgument("not a host name");
  const bool is_wide =
      is_whole_host || rule.scope == Scope::kRange ||
      (rule.scope == Scope::kAdblock && Pattern::Of(rule.text).is_front_page());
  const bool blocks_widely = is_wide && !IsException(rule.effect);
  if (blocks_widely && url.is_address()) {
    SKETCHD_RETURN_IF_ERROR(
        CheckAddresses(rule.scope == Scope::kRange ? rule.text : url.host()));
  } else if (blocks_widely && IsPublicSuffix(url.host())) {
    // Such a name is often one machine, but it may also be like com.np.
    if (!is_whole_host || !IsSuffixByWildcard(url.host()))
      return FailedPrecondition("a public suffix");
    rule.scope = Scope::kHost;
  }
  Keep(rule, line);
  return absl::OkStatus();
}

void FeedBuilder::DropCancelled() {
  constexpr uint32_t kDropped = UINT32_MAX;
  for (const auto& [identity, place] : std::exchange(identities_, {})) {
    if (!cancelled_.contains(identity)) continue;
    Entry& entry = entries_[place];
    report_.Record(FeedReport::kHeldBack, entry.line, RuleOf(entry).text,
                   "cancelled by badfilter");
    entry.offset = kDropped;
  }
  std::erase_if(entries_,
                [](const Entry& entry) { return entry.offset == kDropped; });
}

void FeedBuilder::Keep(const Rule& rule, uint32_t line) {
  entries_.push_back({rule.key, static_cast<uint32_t>(records_.size()), line});
  RuleSet::AppendRecord(rule, records_);
}

absl::StatusOr<std::string> FeedBuilder::Finish(const RuleSet& held_back) {
  constexpr uint64_t kFewInvalid = 10;
  const bool mostly_invalid = report_.counts[FeedReport::kInvalid] >
                              std::max(kFewInvalid, entries_.size());
  if (mostly_invalid || (entries_.empty() && !report_.notes.empty())) {
    const FeedReport::Note& first = report_.notes.front();
    return InvalidArgument(
        "the feed has {}, so it may be broken or have another format: line {}, "
        "\"{}\", is {}",
        entries_.empty() ? "no rules" : "more invalid entries than rules",
        first.line, first.text, first.reason);
  }
  DropCancelled();
  std::ranges::sort(entries_, [&](const Entry& a, const Entry& b) {
    if (a.key != b.key) return a.key < b.key;
    return std::tuple(RuleOf(a), a.line) < std::tuple(RuleOf(b), b.line);
  });

  std::string sorted;
  sorted.reserve(records_.size());
  // Each with the line that it repeats, or 0.
  std::vector<std::pair<Entry, uint32_t>> remarks;
  uint32_t first_line = 0;
  for (size_t i = 0; i < entries_.size(); ++i) {
    constexpr size_t kAhead = 16;
    if (i + kAhead < entries_.size())
      __builtin_prefetch(&records_[entries_[i + kAhead].offset]);
    const Entry& entry = entries_[i];
    const Rule rule = RuleOf(entry);
    if (i == 0 || rule != RuleOf(entries_[i - 1])) {
      RuleSet::AppendRecord(rule, sorted);
      first_line = 0;
    }
    if (entry.line == 0) continue;
    if (first_line != 0 || IsHeldBack(rule, held_back)) {
      remarks.emplace_back(entry, first_line);
    } else {
      ++report_.counts[FeedReport::kAccepted];
    }
    if (first_line == 0) first_line = entry.line;
  }

  std::ranges::sort(remarks, {},
                    [](const auto& remark) { return remark.first.offset; });
  for (const auto& [entry, repeated] : remarks) {
    report_.Record(
        repeated != 0 ? FeedReport::kDuplicate : FeedReport::kHeldBack,
        entry.line, RuleOf(entry).text,
        repeated != 0 ? std::format("as on line {}", repeated)
                      : "the whole of a protected host");
  }
  std::string().swap(records_);
  std::vector<Entry>().swap(entries_);
  return sorted;
}

}  // namespace sketchd::blocklist
