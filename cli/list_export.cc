#include "cli/list_export.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <ranges>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "cli/holes.h"
#include "core/blocklist/lifts.h"
#include "core/blocklist/pattern.h"

namespace sketchd::cli {
namespace {

using blocklist::Rule;
using blocklist::Scope;

constexpr char kNoPages[] =
    "rules left out, since the format cannot name a page or a directory";
constexpr char kNoAddresses[] =
    "rules left out, since the format cannot name an address";
constexpr char kNoRanges[] =
    "rules left out, since the format cannot name a range of addresses";
constexpr char kNoPatterns[] =
    "rules left out, since the format has no patterns";
constexpr char kWouldWiden[] =
    "rules left out, since the format would widen them to a domain or a "
    "directory";
constexpr char kHasHoles[] =
    "rules left out, since the format cannot allow a part of them";
constexpr char kInHole[] =
    "rules left out, since an exception around them would win in this format";
constexpr char kAllAllowed[] =
    "rules left out, since all that they cover is allowed";
constexpr char kOddText[] =
    "rules left out, since the format cannot hold their text";
constexpr char kNoSubdomains[] =
    "domains written without their subdomains, which the format cannot name";
constexpr char kOpenHosts[] =
    "hosts left open, since the format cannot allow just a page on them";
constexpr char kAnyCase[] =
    "rules widened to any letter case, which the format ignores";

// In order of text, each once.
std::vector<Rule> BlockingRules(const Blocklist& list) {
  std::vector<Rule> rules(std::from_range, list.own(blocklist::Own::kBlocked));
  for (const auto& [name, source] : list.sources()) {
    blocklist::Lifts lifts(list, source.rules);
    for (const Rule rule : source.rules) {
      if (list.Blocks(rule) && !lifts.CoverWhole(rule))
        rules.push_back({rule.key, rule.scope, rule.text});
    }
  }
  std::ranges::sort(rules, {}, [](const Rule& rule) {
    return std::pair(rule.text, rule.scope);
  });
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  return rules;
}

bool IsAddress(std::string_view host) {
  return blocklist::Address::Parse(host).has_value();
}

// A resolver refuses a whole file for one name that DNS cannot have. The length
// leaves room for a zone's own name, and RPZ gives "rpz-" names other meanings.
bool FitsDns(std::string_view name) {
  constexpr size_t kMaxBytes = 200;
  constexpr size_t kMaxLabelBytes = 63;
  return name.size() <= kMaxBytes &&
         !name.substr(name.rfind('.') + 1).starts_with("rpz-") &&
         std::ranges::all_of(name | std::views::split('.'), [](auto label) {
           return label.size() <= kMaxLabelBytes;
         });
}

// Adblock has no way to escape these.
constexpr char kAdblockMarks[] = "*^|$";

// The lines that say a rule other than a range, given the text of its first
// URL.
std::vector<std::string> AdblockLinesOf(const Rule& rule,
                                        std::string_view text) {
  if (rule.scope == Scope::kDomain ||
      (rule.scope == Scope::kHost && IsAddress(text)))
    return {std::format("||{}^", text)};
  std::vector<std::string> tails;
  if (rule.scope == Scope::kAdblock) {
    const auto pattern = blocklist::Pattern::Of(rule.text);
    tails = {std::string(text)};
    if (pattern.end != blocklist::Pattern::End::kOpen)
      tails[0] += static_cast<char>(pattern.end);
    if (pattern.with_subdomains) return {"||" + tails[0]};
  } else if (rule.scope == Scope::kHost) {
    tails = {std::format("{}^", text)};
  } else if (rule.scope == Scope::kDirectory) {
    tails = {std::string(text),
             std::format("{}|", text.substr(0, text.size() - 1))};
  } else {
    tails = {std::format("{}|", text)};
    if (!text.contains('?')) tails.push_back(std::format("{}?", text));
  }
  std::vector<std::string> lines;
  for (const std::string& tail : tails)
    lines.insert(lines.end(), {"|http://" + tail, "|https://" + tail});
  return lines;
}

class Exporter {
 public:
  Exporter(const Blocklist& list, FeedFormat format)
      : list_(list), format_(format), holes_(list) {}

  ListExport Run() && {
    WriteHead();
    for (const Rule& rule : BlockingRules(list_)) {
      const char* refusal = format_ == FeedFormat::kList ? WriteInList(rule)
                            : format_ == FeedFormat::kAdblock
                                ? WriteInAdblock(rule)
                                : GatherName(rule);
      ++(refusal == nullptr ? result_.written : result_.differences[refusal]);
    }
    if (format_ == FeedFormat::kAdblock) {
      WriteAdblockExceptions();
    } else if (format_ != FeedFormat::kList) {
      WriteNames();
    } else if (holes_.opened_addresses() > 0) {
      result_.differences[kOpenHosts] = holes_.opened_addresses();
    }
    return std::move(result_);
  }

 private:
  template <class... Arguments>
  void Line(std::format_string<Arguments...> format, Arguments&&... arguments) {
    std::format_to(std::back_inserter(result_.text), format,
                   std::forward<Arguments>(arguments)...);
    result_.text += '\n';
  }

  void WriteHead() {
    const blocklist::Version version = list_.filter().version();
    if (format_ == FeedFormat::kAdblock)
      return Line("[Adblock Plus 2.0]\n! Version: {}", version);
    if (format_ != FeedFormat::kRpz) return Line("# Version: {}", version);
    // The server's versions are times in microseconds.
    Line(
        "$TTL 300\n@ SOA localhost. root.localhost. {} 3600 600 604800 300\n@ "
        "NS localhost.",
        static_cast<uint32_t>(version / 1'000'000));
  }

  // These three return why the rule is left out, or null.
  const char* WriteInList(const Rule& rule) {
    if (rule.scope == Scope::kRange) {
      const auto parts =
          holes_.Around(blocklist::AddressRange::Parse(rule.text).value_or(
              blocklist::AddressRange()));
      for (const blocklist::AddressRange& part : parts) Line("{}", part.Text());
      return parts.empty() ? kAllAllowed : nullptr;
    }
    if (rule.scope == Scope::kAdblock) return kNoPatterns;
    if (rule.scope == Scope::kHost
            ? !IsAddress(rule.text)
            : rule.scope == Scope::kUrl && rule.text.ends_with('/') &&
                  !rule.text.contains('?'))
      return kWouldWiden;
    if (holes_.AreIn(rule)) return kHasHoles;
    Line("{}{}", rule.scope < Scope::kHost ? "http://" : "", rule.text);
    return nullptr;
  }

  const char* WriteInAdblock(const Rule& rule) {
    if (rule.scope == Scope::kRange) return kNoRanges;
    const std::string text = rule.FirstUrl();
    if (text.find_first_of(kAdblockMarks) != text.npos) return kOddText;
    if (holes_.Cover(rule)) return kInHole;
    for (const std::string& line : AdblockLinesOf(rule, text)) Line("{}", line);
    if (rule.scope < Scope::kHost &&
        std::ranges::any_of(text.substr(text.find('/')), absl::ascii_isalpha))
      ++result_.differences[kAnyCase];
    return nullptr;
  }

  const char* GatherName(const Rule& rule) {
    if (rule.scope == Scope::kRange) return kNoRanges;
    if (rule.scope != Scope::kHost && rule.scope != Scope::kDomain)
      return kNoPages;
    if (IsAddress(rule.text)) return kNoAddresses;
    if (!FitsDns(rule.text)) return kOddText;
    if ((rule.scope == Scope::kHost || format_ == FeedFormat::kHosts) &&
        !IsClosed(std::string(rule.text)))
      return kHasHoles;
    if (rule.scope == Scope::kDomain && format_ == FeedFormat::kHosts)
      ++result_.differences[kNoSubdomains];
    names_.emplace_back(rule.text);
    return nullptr;
  }

  // An exception may say more than its hole does, since that blocks nothing
  // more.
  void WriteAdblockExceptions() {
    for (const Rule hole : holes_.rules()) {
      if (hole.scope == Scope::kRange) continue;
      const std::string text = absl::StrReplaceAll(
          hole.FirstUrl(), {{"^", "*"}, {"|", "*"}, {"$", "*"}});
      for (const std::string& line : AdblockLinesOf(hole, text))
        Line("@@{}", line);
    }
  }

  bool IsMostlyBlocked(const std::string& host) const {
    return holes_.IsBlockedWithItsHost(host + "/%00");
  }

  // Whether the list blocks all of a host. It is "!" that stands for any other
  // subdomain, since no rule can name that.
  bool IsClosed(const std::string& host) const {
    return IsMostlyBlocked(host) &&
           !holes_.AreIn(blocklist::HostRule(Scope::kHost, host));
  }

  // Asks the list about each name that some rule has, so precedence is the
  // list's own. A line is written where the answer differs from the domain
  // above.
  void WriteNames() {
    for (const Rule hole : holes_.rules()) {
      const std::string url = hole.FirstUrl();
      const std::string host = url.substr(0, url.find('/'));
      if (!IsAddress(host) && FitsDns(host)) names_.push_back(host);
    }
    std::ranges::sort(names_);
    names_.erase(std::ranges::unique(names_).begin(), names_.end());
    for (const std::string& name : names_) {
      const bool itself = IsClosed(name);
      if (!itself && IsMostlyBlocked(name)) ++result_.differences[kOpenHosts];
      if (format_ == FeedFormat::kHosts) {
        if (itself) Line("0.0.0.0 {}", name);
        continue;
      }
      const bool below = IsClosed("!." + name);
      const bool above =
          name.contains('.') && IsClosed('!' + name.substr(name.find('.')));
      if (itself == above && below == above) continue;
      format_ == FeedFormat::kRpz ? WriteInRpz(name, above, itself, below)
                                  : WriteInDnsmasq(name, above, itself, below);
    }
  }

  void WriteInRpz(const std::string& name, bool above, bool itself,
                  bool below) {
    if (itself || above)
      Line("{} CNAME {}", name, itself ? "." : "rpz-passthru.");
    if (below || above)
      Line("*.{} CNAME {}", name, below ? "." : "rpz-passthru.");
  }

  void WriteInDnsmasq(const std::string& name, bool above, bool itself,
                      bool below) {
    if (itself && below) return Line("address=/{}/#", name);
    if (above) Line("server=/{}{}/#", itself ? "*." : "", name);
    if (itself && !above) Line("host-record={},0.0.0.0,::", name);
    if (below) Line("address=/*.{}/#", name);
  }

  const Blocklist& list_;
  const FeedFormat format_;
  const Holes holes_;
  std::vector<std::string> names_;
  ListExport result_;
};

}  // namespace

ListExport ExportList(const Blocklist& list, FeedFormat format) {
  return Exporter(list, format).Run();
}

}  // namespace sketchd::cli
