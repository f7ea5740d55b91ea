#include "cli/feed_reader.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "cli/csv_column.h"
#include "cli/feed_lines.h"
#include "cli/indicators.h"
#include "cli/json_feed.h"
#include "cli/resolver_feeds.h"
#include "core/blocklist/adblock.h"
#include "core/blocklist/characters.h"

namespace sketchd::cli {
namespace {

constexpr size_t kMaxFeedBytes = size_t{2} << 30;
constexpr size_t kSampleLines = 100;
constexpr std::array kYeses = {"1", "true", "True", "TRUE"};

bool IsHtml(std::string_view line) {
  return line.starts_with('<') &&
         std::ranges::any_of(
             std::array{"<!doctype", "<html", "</html", "<head", "<body"},
             [&](const char* tag) {
               return absl::StartsWithIgnoreCase({line.data(), line.size()},
                                                 tag);
             });
}

// As UTF-8, with \n after each line.
absl::StatusOr<std::string> ReadText(TextOptions options) {
  options.max_line_bytes = kMaxFeedBytes;
  std::string text;
  bool is_blank = true;
  SKETCHD_RETURN_IF_ERROR(ReadLines(options, [&](std::string_view line) {
    const std::string_view trimmed = Trim(line);
    if (IsHtml(trimmed) || (is_blank && trimmed.starts_with('<'))) {
      return InvalidArgument(
          "this is a web page, such as an error page, and not a feed");
    }
    if (line.contains('\0')) {
      return InvalidArgument(
          "the file has a zero byte, so it is damaged or not text; for UTF-16, "
          "name its --encoding");
    }
    if (text.size() + line.size() > kMaxFeedBytes) {
      return InvalidArgument(
          "the feed is over {}; split it into several sources",
          FormatBytes(kMaxFeedBytes));
    }
    is_blank &= trimmed.empty();
    text.append(line).push_back('\n');
    return absl::OkStatus();
  }));
  return text;
}

std::optional<FeedLine> FirstOf(auto lines) {
  for (const FeedLine line : lines) return line;
  return std::nullopt;
}

CsvColumn TableFor(const FeedFile& file) {
  return CsvColumn(file.field,
                   {.rows_may_start_with_hash = false, .header = file.header});
}

// Whether a header with the column comes before the first URL. A list may have
// a comment such as "# url" too, so a commented one needs several cells, and
// mostly rows that fit them.
bool HasHeader(std::string_view text, const FeedFile& file) {
  CsvColumn table = TableFor(file);
  size_t entries = 0;
  size_t full_rows = 0;
  for (const FeedLine line : FilledLinesOf(text)) {
    const bool is_comment = line.text.starts_with('#');
    if (entries == kSampleLines ||
        (!is_comment && table.width() == 0 && line.text.contains("://")))
      break;
    if (!table
             .Feed(line.text, [](std::string_view) { return absl::OkStatus(); })
             .ok())
      break;
    full_rows += !is_comment && table.row().size() == table.width();
    if (!table.has_commented_header() && table.width() > (entries == 0 ? 0 : 1))
      return true;
    entries += !is_comment && !table.is_inside_quotes();
  }
  return table.has_commented_header() && table.width() > 1 &&
         2 * full_rows > entries;
}

// The columns of a table of indicators.
struct IndicatorColumns {
  const char* value;
  const char* type;
};

// ThreatFox's or MISP's, if the table has those and the user has named no
// other.
std::optional<IndicatorColumns> FindIndicators(std::string_view text,
                                               FeedFile file) {
  if (file.field != FeedFile().field || HasHeader(text, file))
    return std::nullopt;
  for (const IndicatorColumns columns :
       {IndicatorColumns{"ioc_value", "ioc_type"}, {"value", "type"}}) {
    const auto has = [&](const char* column) {
      file.field = column;
      return HasHeader(text, file);
    };
    if (has(columns.value) && has(columns.type)) return columns;
  }
  return std::nullopt;
}

// A URL may have a comma too, but nearly all the lines of a table have the same
// separator. Otherwise the first must show more: a date or a quote in a later
// cell, or a comment with as many cells.
bool LooksLikeRows(std::string_view text, char separator) {
  size_t in_banner = 0;
  std::vector<std::string_view> sample;
  for (const FeedLine line : FilledLinesOf(text)) {
    if (sample.size() == kSampleLines) break;
    if (IsComment(line.text)) {
      if (sample.empty()) in_banner = std::ranges::count(line.text, separator);
    } else if (!LooksLikeAdblock(line.text)) {
      sample.push_back(WithoutRemark(line.text));
    }
  }
  const size_t rows = std::ranges::count_if(
      sample, [&](std::string_view line) { return line.contains(separator); });
  if (2 * rows <= sample.size()) return false;
  const std::string_view cells =
      sample[0].substr(std::min(sample[0].find(separator), sample[0].size()));
  const auto is_date = [](auto cell) {
    return ParseInstant(
               std::string(Trim(std::string_view(cell)).substr(0, 10)) +
               "T00:00:00Z")
        .ok();
  };
  return (rows > 1 && 10 * rows >= 9 * sample.size()) || cells.contains('"') ||
         std::ranges::any_of(cells | std::views::split(separator), is_date) ||
         (in_banner > 0 &&
          std::cmp_equal(std::ranges::count(cells, separator), in_banner));
}

bool LooksLikeHeader(std::string_view line) {
  return line.find_first_of(",;\t") != line.npos &&
         line.find_first_of("./:#$") == line.npos;
}

bool LooksLikeJson(std::string_view first_line) {
  if (!first_line.starts_with('[')) return first_line.starts_with('{');
  const std::string_view rest = Trim(first_line.substr(1));
  return rest.empty() || rest.find_first_of("{]\"") == 0;
}

// As "cache-size=100" or "verbosity: 1".
bool IsOtherSetting(const FeedLine& line) {
  constexpr blocklist::Characters kKeyCharacters("az09", "-");
  const std::string_view rest =
      line.text.substr(kKeyCharacters.Span(line.text));
  return (rest.starts_with('=') || rest.starts_with(": ")) &&
         !LooksLikeDnsmasq(line.text) && !LooksLikeUnbound(line.text);
}

FeedFormat DetectFormat(std::string_view text, const FeedFile& file) {
  const std::optional<FeedLine> first = FirstOf(FilledLinesOf(text));
  if (!first) return FeedFormat::kList;
  if (LooksLikeJson(first->text)) return FeedFormat::kJson;
  if (first->text.starts_with("[Adblock")) return FeedFormat::kAdblock;
  if (file.field != FeedFile().field || !file.header.empty() ||
      HasHeader(text, file) || FindIndicators(text, file))
    return FeedFormat::kCsv;

  std::vector<std::string_view> sample;
  // A resolver's file may start with any number of other settings.
  for (const FeedLine line : EntriesOf(text) |
                                 std::views::drop_while(IsOtherSetting) |
                                 std::views::take(kSampleLines))
    sample.push_back(line.text);
  const auto sampled = std::ssize(sample);
  const auto hosts = std::ranges::count_if(sample, LooksLikeHosts);
  const auto adblock = std::ranges::count_if(sample, LooksLikeAdblock);
  const auto plain = std::ranges::count_if(sample, [](std::string_view line) {
    const std::string_view entry = WithoutRemark(line);
    return entry.contains("://") || blocklist::LooksLikeDomain(entry);
  });
  for (const auto& [format, looks_like] :
       {std::pair(FeedFormat::kDnsmasq, LooksLikeDnsmasq),
        std::pair(FeedFormat::kUnbound, LooksLikeUnbound),
        std::pair(FeedFormat::kRpz, LooksLikeRpz)}) {
    if (std::ranges::count_if(sample, looks_like) >
        std::max({plain, hosts, adblock}))
      return format;
  }
  if (2 * hosts >= sampled) return FeedFormat::kHosts;
  const bool is_adblock =
      2 * adblock > sampled || (adblock > 0 && first->text.starts_with('!'));
  return is_adblock ? FeedFormat::kAdblock : FeedFormat::kList;
}

absl::Status ReadTable(std::string_view text, FeedFile file,
                       client::Feed& feed) {
  const std::optional<IndicatorColumns> indicators = FindIndicators(text, file);
  if (indicators) file.field = indicators->value;
  CsvColumn table = TableFor(file);
  uint64_t row_start = 0;
  std::optional<size_t> type;
  std::optional<size_t> to_ids;
  std::optional<size_t> deleted;
  const Consumer add = [&](std::string_view cell) {
    if (Trim(cell).empty()) return absl::OkStatus();
    if (!indicators) {
      feed.Add(Trim(cell), row_start);
      return absl::OkStatus();
    }
    if (!type) {
      SKETCHD_ASSIGN_OR_RETURN(type, table.Find(indicators->type));
      if (const auto place = table.Find("to_ids"); place.ok()) to_ids = *place;
      if (const auto place = table.Find("deleted"); place.ok())
        deleted = *place;
    }
    const auto at = [&](size_t place) {
      return place < table.row().size() ? Trim(table.row()[place]) : "";
    };
    if (deleted && std::ranges::contains(kYeses, at(*deleted)))
      return absl::OkStatus();
    AddIndicator({at(*type), cell,
                  !to_ids || std::ranges::contains(kYeses, at(*to_ids))},
                 row_start, feed);
    return absl::OkStatus();
  };
  for (const FeedLine line : LinesOf(text)) {
    if (!table.is_inside_quotes() && !line.text.starts_with('#'))
      row_start = line.number;
    if (const absl::Status status = table.Feed(line.text, add); !status.ok()) {
      return Annotate(status, std::format("line {}", line.number));
    }
  }
  if (table.Finish().ok() && !table.row().empty() &&
      table.row().size() < table.width()) {
    return InvalidArgument(
        "line {}: the last row lacks cells, so the file is cut short",
        row_start);
  }
  return table.width() == 0
             ? table.Finish()
             : Annotate(table.Finish(), std::format("line {}", row_start));
}

absl::Status CheckIsNoTable(std::string_view text, FeedFormat format) {
  const std::optional<FeedLine> first = FirstOf(EntriesOf(text));
  if (first && LooksLikeHeader(first->text))
    return InvalidArgument(
        "line {} looks like a table's header; name the URLs' column with "
        "--column",
        first->number);
  for (const char separator : {',', ';', '\t', '|'}) {
    if (format != FeedFormat::kList || !LooksLikeRows(text, separator))
      continue;
    return InvalidArgument(
        "the lines look like a table's rows; name the URLs' column with "
        "--column, or if there is no header give one with a name for each "
        "column, such as --header 'url{}date'. If each line is one "
        "URL, say --format list",
        separator);
  }
  return absl::OkStatus();
}

absl::Status Parse(std::string_view text, const FeedFile& file,
                   client::Feed& feed) {
  const FeedFormat format =
      file.format ? *file.format : DetectFormat(text, file);
  if (format == FeedFormat::kJson) return ReadJsonFeed(text, file.field, feed);
  if (format == FeedFormat::kCsv) return ReadTable(text, file, feed);
  if (format == FeedFormat::kRpz) return ReadRpz(text, feed);
  if (format == FeedFormat::kDnsmasq || format == FeedFormat::kUnbound) {
    (format == FeedFormat::kDnsmasq ? ReadDnsmasq : ReadUnbound)(text, feed);
    return absl::OkStatus();
  }
  if (!file.format) SKETCHD_RETURN_IF_ERROR(CheckIsNoTable(text, format));
  const auto read = format == FeedFormat::kHosts     ? ReadHostsLine
                    : format == FeedFormat::kAdblock ? ReadAdblockLine
                                                     : ReadListLine;
  for (const FeedLine line : EntriesOf(text)) read(line, feed);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<client::Feed> ReadFeed(const FeedFile& file) {
  SKETCHD_ASSIGN_OR_RETURN(const std::string text, ReadText(file.text));
  client::Feed feed;
  SKETCHD_RETURN_IF_ERROR(Annotate(Parse(text, file, feed), NameOf(file.text)));
  return feed;
}

}  // namespace sketchd::cli
