#include "cli/csv_column.h"

#include <csv.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/text.h"
#include "core/sketch/hash.h"
#include "proto/wire/limits.h"

namespace sketchd::cli {
namespace {

constexpr size_t kMaxLinesBeforeHeader = 100;

using Row = std::vector<std::string>;

bool SameIgnoringCase(std::string_view a, std::string_view b) {
  const Hashes hashes = HashItems({{a, b}}, /*ignore_case=*/true);
  return hashes[0] == hashes[1];
}

}  // namespace

// libcsv, a line at a time.
class CsvParser {
 public:
  explicit CsvParser(char separator) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, separator);
    // By default a tab is trimmed as white space, even as the separator.
    csv_set_space_func(&parser_,
                       [](unsigned char c) -> int { return c == ' '; });
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  // The row that the line completes. Empty for a blank line or an open quote.
  absl::StatusOr<Row> Parse(std::string_view line) {
    open_bytes_ += line.size();
    if (!Push(line) || !Push("\n")) {
      return InvalidArgument(
          "a quote is out of place; quote the whole cell and double the quotes "
          "inside it");
    }
    if (open_bytes_ > 16 * wire::kMaxItemBytes) return OpenQuote();
    return std::exchange(complete_, {});
  }

  absl::Status Finish() const {
    return parser_.quoted != 0 ? OpenQuote() : absl::OkStatus();
  }

 private:
  static absl::Status OpenQuote() {
    return InvalidArgument("a quote is never closed");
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
  Row cells_;
  Row complete_;
  size_t open_bytes_ = 0;
};

CsvColumn::CsvColumn(std::string name) : name_(std::move(name)) {}
CsvColumn::~CsvColumn() = default;

absl::Status CsvColumn::Feed(std::string_view line, const Consumer& consume) {
  if (!parser_) return TryHeader(line);
  SKETCHD_ASSIGN_OR_RETURN(Row row, parser_->Parse(line));
  if (std::ranges::all_of(row, &std::string::empty)) return absl::OkStatus();
  while (row.size() > width_ && row.back().empty()) row.pop_back();
  if (row.size() > width_ || row.size() <= column_) {
    return InvalidArgument("the row has {} cells and the header has {}",
                           row.size(), width_);
  }
  row_was_short_ = row.size() < width_;
  return consume(row[column_]);
}

absl::Status CsvColumn::TryHeader(std::string_view line) {
  constexpr std::string_view kSeparators = ",;\t|";
  // An exact match with any separator comes before one that ignores case.
  for (size_t attempt = 0; attempt < 2 * kSeparators.size(); ++attempt) {
    const auto is_ours = [&](const std::string& cell) {
      return attempt < kSeparators.size() ? cell == name_
                                          : SameIgnoringCase(cell, name_);
    };
    auto parser =
        std::make_unique<CsvParser>(kSeparators[attempt % kSeparators.size()]);
    const Row row = parser->Parse(line).value_or(Row());
    const auto found = std::ranges::find_if(row, is_ours);
    if (found == row.end()) continue;
    if (std::ranges::count_if(row, is_ours) > 1) {
      return InvalidArgument("more than one column is named {:?}", name_);
    }
    parser_ = std::move(parser);
    column_ = found - row.begin();
    width_ = row.size();
    return absl::OkStatus();
  }
  if (first_line_.empty()) first_line_ = line.substr(0, 200);
  return ++lines_before_header_ > kMaxLinesBeforeHeader ? NoHeader()
                                                        : absl::OkStatus();
}

absl::Status CsvColumn::Finish() const {
  return parser_ ? parser_->Finish() : NoHeader();
}

absl::Status CsvColumn::NoHeader() const {
  return InvalidArgument("no column is named {:?}; the file starts with \"{}\"",
                         name_, Printable(first_line_));
}

}  // namespace sketchd::cli
