#include "cli/feed_lines.h"

#include <algorithm>
#include <array>
#include <format>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/blocklist/adblock.h"
#include "core/blocklist/characters.h"
#include "core/blocklist/host.h"

namespace sketchd::cli {
namespace {

using blocklist::Scope;

// The canonical form of an IP address, or "" if `text` is not one.
std::string AddressIn(std::string_view text) {
  text = text.substr(0, text.find('%'));
  // A browser would also take the "429" of an error message.
  if (text != "0" && text.find_first_of(".:") == text.npos) return "";
  std::string address;
  const std::string host =
      !text.contains(':') ? std::string(text) : std::format("[{}]", text);
  return blocklist::AppendHost(host, address) == blocklist::HostType::kAddress
             ? address
             : "";
}

// The range of addresses that `line` starts with, which may have spaces around
// its dash. Empty if there is none.
std::string_view LeadingRange(std::string_view line) {
  line = line.substr(0, line.find_first_of(";#,"));
  size_t end = 0;
  for (int words = 0; words < 3 && end != line.npos; ++words) {
    end = line.find_first_of(" \t", line.find_first_not_of(" \t", end));
    if (blocklist::IsRange(line.substr(0, end)))
      return Trim(line.substr(0, end));
  }
  return "";
}

bool IsLocalName(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  const std::string_view domain =
      std::string_view(lower).substr(std::min(lower.find('.'), lower.size()));
  if (lower.starts_with("localhost") && domain.starts_with(".localdomain"))
    return domain.rfind('.') == 0;
  return domain.empty() &&
         (lower.starts_with("ip6-") || lower.starts_with("localhost") ||
          lower == "local" || lower == "broadcasthost");
}

bool StartsWithAMark(std::string_view text) {
  // Outside ASCII: guillemets, the middle dot, and dashes, quotes and arrows
  // from U+2000 on.
  return absl::ascii_ispunct(text.front()) || text.starts_with("\xc2") ||
         text.starts_with("\xe2");
}

// Unlike "e.g." or "(a.example)".
bool LooksLikeName(std::string_view word) {
  word.remove_prefix(word.starts_with("*.") ? 2 : word.starts_with('.'));
  word.remove_suffix(word.ends_with('.'));
  const size_t dot = word.rfind('.');
  return dot != word.npos && word.size() - dot > 2 &&
         blocklist::kTypedNameCharacters.HasAll(word) &&
         (word.front() == '_' || !StartsWithAMark(word));
}

// Whether it ends as a path does, in "x.exe" or "a/b".
bool EndsLikeAPath(std::string_view text) {
  return text.substr(text.rfind(' ') + 1).find_first_of("./") != text.npos &&
         (absl::ascii_isalnum(text.back()) || text.back() == '/');
}

}  // namespace

std::generator<FeedLine> LinesOf(std::string_view text) {
  for (uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(line.size() + 1);
    co_yield {line, number};
  }
}

std::generator<FeedLine> FilledLinesOf(std::string_view text) {
  for (const auto [line, number] : LinesOf(text)) {
    if (const std::string_view trimmed = Trim(line); !trimmed.empty())
      co_yield {trimmed, number};
  }
}

std::generator<FeedLine> EntriesOf(std::string_view text) {
  for (const FeedLine line : FilledLinesOf(text)) {
    if (!IsComment(line.text)) co_yield line;
  }
}

std::vector<std::string_view> Split(std::string_view text,
                                    const char* separators) {
  std::vector<std::string_view> parts;
  for (const absl::string_view part :
       absl::StrSplit(absl::string_view(text.data(), text.size()),
                      absl::ByAnyChar(separators), absl::SkipEmpty()))
    parts.emplace_back(part.data(), part.size());
  return parts;
}

bool IsSink(std::string_view address) {
  const std::string host = AddressIn(address);
  return host == "0.0.0.0" || host.starts_with("127.") || host == "[::]" ||
         host == "[::1]";
}

bool IsComment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('!') ||
         line.starts_with(';') || line.starts_with("// ") ||
         line.starts_with("[Adblock") || line.starts_with("[uBlock");
}

bool LooksLikeHosts(std::string_view line) {
  const std::vector<std::string_view> words =
      Split(line.substr(0, line.find('#')), " \t");
  return words.size() > 1 && !AddressIn(words[0]).empty() &&
         LeadingRange(line).empty();
}

bool LooksLikeAdblock(std::string_view line) {
  return line.starts_with('|') || line.starts_with("@@") ||
         blocklist::IsCosmetic(line);
}

std::string_view WithoutRemark(std::string_view line) {
  for (size_t gap = line.find_first_of(" \t"); gap != line.npos;
       gap = line.find_first_of(" \t", gap + 1)) {
    const std::string_view rest = line.substr(gap + 1);
    if (std::ranges::any_of(
            std::array{"#", ";", "! ", "//", "/*", "-- "},
            [&](const char* mark) { return rest.starts_with(mark); }))
      return Trim(line.substr(0, gap));
  }
  return line;
}

void ReadListLine(FeedLine line, client::Feed& feed) {
  if (LooksLikeAdblock(line.text)) return ReadAdblockLine(line, feed);
  std::string_view entry = WithoutRemark(line.text);
  if (const std::string_view range = LeadingRange(entry); !range.empty())
    return feed.Add(range, line.number);
  const std::string_view first = entry.substr(0, entry.find_first_of(" \t"));
  const std::string_view rest = Trim(entry.substr(first.size()));
  const bool has_path =
      first.substr(first.contains("://") ? first.find("://") + 3 : 0)
          .contains('/');
  if (!first.contains('/') && first.contains('#')) {
    entry = first.substr(0, first.find('#'));
  } else if (!rest.empty() && (!has_path || entry.contains('\t'))) {
    if (has_path || StartsWithAMark(rest)) entry = first;
  } else if (!rest.empty() && EndsLikeAPath(rest)) {
    // Several words may still be a remark, so their URL is blocked too, but not
    // what is under it.
    if (rest.contains(' ')) feed.Add(first, line.number, Scope::kUrl);
  } else if (!rest.empty() && first.ends_with('/')) {
    entry = first;
  } else if (!rest.empty()) {
    // The rest may be a remark, or more of a file's name.
    feed.Add(first, line.number);
  }
  feed.Add(entry, line.number);
}

void ReadHostsLine(FeedLine line, client::Feed& feed) {
  const std::vector<std::string_view> words = Split(
      WithoutRemark(Trim(line.text.substr(0, line.text.find_first_of("#;")))),
      " \t");
  const std::string address = words.empty() ? "" : AddressIn(words[0]);
  if (const std::string_view range = LeadingRange(line.text); !range.empty())
    return feed.Add(range, line.number);
  if (address.empty())
    return feed.Add(WithoutRemark(line.text), line.number, Scope::kHost);

  const bool is_sink = IsSink(words[0]);
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    if (IsLocalName(*word) || AddressIn(*word) == address) continue;
    if (word != words.begin() + 1 && !LooksLikeName(*word)) {
      // All that follows is a remark. If it does not look like one, the report
      // says so.
      const auto has_dot = [](std::string_view text) {
        return text.contains('.');
      };
      if (StartsWithAMark(*word)
              ? has_dot(*word) && blocklist::kTypedNameCharacters.HasAll(*word)
              : std::any_of(word, words.end(), has_dot))
        feed.AddUnsupported(line.text, line.number,
                            std::format("a remark from {} on", Quoted(*word)));
      return;
    }
    if (!is_sink)
      return feed.AddUnsupported(line.text, line.number,
                                 "an address for a host, not a block");
    feed.Add(*word, line.number,
             blocklist::IsWildcard(*word) ? Scope::kDomain : Scope::kHost);
  }
}

void ReadAdblockLine(FeedLine line, client::Feed& feed) {
  // A reason may hold anything.
  feed.Add(line.text.contains("reason=") ? line.text : WithoutRemark(line.text),
           line.number, Scope::kAdblock);
}

}  // namespace sketchd::cli
