#include "cli/csv_column.h"

#include <csv.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/sketch/hash.h"
#include "proto/wire/limits.h"

namespace sketchd::cli {
namespace {

constexpr size_t kMaxLinesBeforeHeader = 100;
constexpr std::string_view kSeparators = ",;\t|";
constexpr std::string_view kZeekFields = "#fields\t";

absl::Status TwoTables() {
  return Unskippable(InvalidArgument(
      "this looks like the header, but so did an earlier line; keep only one "
      "table"));
}

bool IsSameName(std::string_view a, std::string_view b) {
  return std::ranges::equal(Trim(a), Trim(b), {}, absl::ascii_tolower,
                            absl::ascii_tolower);
}

std::vector<size_t> PlacesOf(std::string_view name, const Cells& header,
                             bool ignore_case) {
  std::vector<size_t> places;
  for (size_t place = 0; place < header.size(); ++place) {
    const Hashes hashes = HashItems({{name, Trim(header[place])}}, ignore_case);
    if (hashes[0] == hashes[1]) places.push_back(place);
  }
  return places;
}

}  // namespace

// libcsv, a line at a time.
class CsvParser {
 public:
  CsvParser(char separator, bool has_quotes) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, separator);
    if (!has_quotes) csv_set_quote(&parser_, '\0');
    // By default a tab is trimmed as white space, even as the separator.
    csv_set_space_func(&parser_,
                       [](unsigned char c) -> int { return c == ' '; });
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  // The row that the line completes. Empty for a blank line or an open quote.
  absl::StatusOr<Cells> Parse(std::string_view line) {
    open_bytes_ += line.size();
    open_lines_ = parser_.quoted != 0 ? open_lines_ + 1 : 0;
    if (!Push(line) || !Push("\n")) {
      // So that the next line starts a row.
      csv_fini(&parser_, nullptr, nullptr, nullptr);
      cells_.clear();
      open_bytes_ = 0;
      const absl::Status fault = InvalidArgument(
          "a quote is out of place; quote the whole cell and double the quotes "
          "inside it, or say --no-quotes");
      return open_lines_ == 0 ? fault : Unskippable(fault);
    }
    if (open_bytes_ > 16 * wire::kMaxItemBytes) return OpenQuote();
    // Most tab-separated files have no quoting, and then these are rows.
    for (const std::string& cell : complete_) {
      if (open_lines_ > 0 && csv_get_delim(&parser_) == '\t' &&
          cell.contains('\t') && cell.contains('\n'))
        return Unskippable(InvalidArgument(
            "a quoted cell spans rows; if quotes are plain text here, say "
            "--no-quotes"));
    }
    return std::exchange(complete_, {});
  }

  absl::Status Finish() const {
    return parser_.quoted != 0 ? OpenQuote() : absl::OkStatus();
  }

 private:
  absl::Status OpenQuote() const {
    return Unskippable(InvalidArgument(
        "a quote is never closed, and has taken in {} more lines",
        FormatCount(open_lines_)));
  }

  bool Push(std::string_view text) {
    const auto on_cell = [](void* cell, size_t size, void* self) {
      static_cast<CsvParser*>(self)->cells_.emplace_back(
          std::string_view(static_cast<char*>(cell), size));
    };
    const auto on_row = [](int /*terminator*/, void* self) {
      auto& parser = *static_cast<CsvParser*>(self);
      parser.complete_ = std::exchange(parser.cells_, {});
      parser.open_bytes_ = 0;
    };
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row,
                     this) == text.size();
  }

  csv_parser parser_{};
  Cells cells_;
  Cells complete_;
  size_t open_bytes_ = 0;
  size_t open_lines_ = 0;
};

CsvColumn::CsvColumn(std::string name, CsvOptions options)
    : name_(std::move(name)), options_(std::move(options)) {}
CsvColumn::~CsvColumn() = default;

bool CsvColumn::is_inside_quotes() const {
  return parser_ && !parser_->Finish().ok();
}

absl::Status CsvColumn::Feed(std::string_view line, const Consumer& consume) {
  if (!parser_ && !options_.header.empty()) {
    std::optional<Header> given =
        SplitAsHeader(absl::StrReplaceAll(options_.header, {{"\\t", "\t"}}));
    if (!given)
      return InvalidArgument("--header has no column named {}", Quoted(name_));
    SKETCHD_RETURN_IF_ERROR(SetHeader(*std::move(given)));
  }
  if (!parser_) return LookForHeader(line);
  if (is_inside_quotes()) return FeedRow(line, consume);

  if (lines_ <= kMaxLinesBeforeHeader) {
    std::optional<Header> header = AsHeader(line);
    // What came before was then a title, or a comment that names the column.
    if (row_.empty() &&
        (header_.is_comment ? LooksLikeNames(header)
                            : width() == 1 && IsAnotherHeader(header)))
      return SetHeader(*std::move(header));
    if (IsAnotherHeader(header) && !header->is_comment) return TwoTables();
  }
  if (line.starts_with(kZeekFields) && header_.is_zeek &&
      AsHeader(line).value_or(Header()).cells != header_.cells)
    return TwoTables();
  SKETCHD_ASSIGN_OR_RETURN(const bool is_comment, IsComment(line));
  has_comments_ |= is_comment && row_.empty();
  return is_comment ? absl::OkStatus() : FeedRow(line, consume);
}

absl::Status CsvColumn::FeedRow(std::string_view line,
                                const Consumer& consume) {
  ++lines_;
  SKETCHD_ASSIGN_OR_RETURN(Cells row, parser_->Parse(line));
  after_blank_ = std::ranges::all_of(row, &std::string::empty);
  if (after_blank_ ||
      (width() > 1 && std::ranges::equal(row, header_.cells, IsSameName)))
    return absl::OkStatus();
  // A comment may have a word that is no column, which would shift the rest.
  const size_t fewest =
      (header_.is_comment || header_.cells[0] == "#") && row_.empty()
          ? width()
          : column_ + 1;
  row_ = std::move(row);
  while (row_.size() > width() && row_.back().empty()) row_.pop_back();
  if (row_.size() > width() || row_.size() < fewest)
    return InvalidArgument("the row has {} cells and the header has {}",
                           row_.size(), width());
  for (std::string& cell : row_) {
    if (header_.is_zeek && (cell == "-" || cell == "(empty)")) cell.clear();
  }
  return consume(row_[column_]);
}

absl::StatusOr<bool> CsvColumn::IsComment(std::string_view line) const {
  if (!line.starts_with('#')) return false;
  const bool looks_like_one =
      line == "#" || line.starts_with("# ") || line.starts_with("##");
  if (!options_.rows_may_start_with_hash || header_.is_zeek ||
      (looks_like_one && (has_comments_ || width() == 1)))
    return true;
  const absl::StatusOr<Cells> row =
      CsvParser(header_.separator, options_.has_quotes).Parse(line);
  if (row.ok() && row->empty() && !has_comments_)
    return false;  // A quoted cell goes on.
  if (!row.ok() || row->size() != width()) return true;
  if (!has_comments_ && !looks_like_one) return false;
  return InvalidArgument(
      "this line could be a comment or a row; remove it, or put quotes around "
      "its first cell");
}

std::optional<CsvColumn::Header> CsvColumn::AsHeader(
    std::string_view line) const {
  line = line.substr(line.starts_with("\ufeff") ? 3 : 0);
  // In "#,name" the mark is a column's name.
  if (!line.starts_with('#') ||
      (line.size() > 1 && kSeparators.contains(line[1])))
    return SplitAsHeader(line);
  std::string_view names =
      Trim(line.substr(std::min(line.find_first_not_of('#'), line.size())));
  for (const absl::string_view label :
       {"fields\t", "fields:", "columns:", "format:", "header:"}) {
    if (absl::StartsWithIgnoreCase({names.data(), names.size()}, label))
      names = Trim(names.substr(label.size()));
  }
  std::optional<Header> header = SplitAsHeader(names);
  if (!header)
    return name_.starts_with('#') ? SplitAsHeader(line) : std::nullopt;
  header->is_comment = true;
  header->is_zeek = line.starts_with(kZeekFields);
  if (header->is_zeek) header->separator = '\t';
  return header;
}

std::optional<CsvColumn::Header> CsvColumn::SplitAsHeader(
    std::string_view line) const {
  // An exact match with any separator comes before one that ignores case.
  for (const bool ignore_case : {false, true}) {
    for (const char separator : kSeparators) {
      Cells row = CsvParser(separator, options_.has_quotes)
                      .Parse(line)
                      .value_or(Cells());
      if (!PlacesOf(name_, row, ignore_case).empty())
        return Header{separator, std::move(row)};
    }
  }
  return std::nullopt;
}

absl::Status CsvColumn::SetHeader(Header header) {
  header_ = std::move(header);
  has_comments_ |= header_.is_comment;
  parser_ = std::make_unique<CsvParser>(
      header_.separator, options_.has_quotes && !header_.is_zeek);
  SKETCHD_ASSIGN_OR_RETURN(column_, Find(name_));
  return absl::OkStatus();
}

absl::Status CsvColumn::LookForHeader(std::string_view line) {
  if (std::optional<Header> header = AsHeader(line))
    return SetHeader(*std::move(header));
  if (first_line_.empty()) first_line_ = line.substr(0, 200);
  has_comments_ |= line.starts_with('#');
  lines_ += !line.starts_with('#');
  return lines_ > kMaxLinesBeforeHeader ? NoHeader() : absl::OkStatus();
}

// A row of data may hold the column's name too, but mostly beside a number.
bool CsvColumn::LooksLikeNames(const std::optional<Header>& header) {
  return header &&
         std::ranges::none_of(header->cells, [](const std::string& cell) {
           return ParseNumber(cell).ok();
         });
}

// Nor does such a row come after a gap.
bool CsvColumn::IsAnotherHeader(const std::optional<Header>& header) const {
  return (width() == 1 || after_blank_) && LooksLikeNames(header) &&
         header->cells.size() > 1 && header->cells != header_.cells;
}

absl::StatusOr<size_t> CsvColumn::Find(const std::string& name) const {
  // What was taken for a comment's mark may be a part of the first name.
  if (header_.is_comment && name.starts_with('#') &&
      IsSameName(std::string_view(name).substr(1), header_.cells[0]))
    return 0;
  for (const bool ignore_case : {false, true}) {
    const std::vector<size_t> places =
        PlacesOf(name, header_.cells, ignore_case);
    if (places.size() == 1) return places[0];
    if (places.size() > 1)
      return InvalidArgument("more than one column is named {}", Quoted(name));
  }
  return InvalidArgument("no column is named {}; the header has {}",
                         Quoted(name), Joined(header_.cells, ", "));
}

absl::Status CsvColumn::Finish() const {
  return parser_ ? parser_->Finish() : NoHeader();
}

absl::Status CsvColumn::NoHeader() const {
  return InvalidArgument(
      "no column is named {}; the file starts with \"{}\". If it has no "
      "header, give one with --header",
      Quoted(name_), Printable(first_line_));
}

}  // namespace sketchd::cli
