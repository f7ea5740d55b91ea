#ifndef SKETCHD_CLI_CSV_COLUMN_H_
#define SKETCHD_CLI_CSV_COLUMN_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/line_reader.h"

namespace sketchd::cli {

class CsvParser;
using Cells = std::vector<std::string>;

// Picks one column out of a table that comes line by line.
//
// The header is the first line with a cell that is the column's name, in any
// letter case, and it decides the separator: comma, semicolon, tab or bar.
// Lines above it, empty rows and repeats of it are skipped. A different header
// soon after it is an error.
class CsvColumn {
 public:
  // Without `has_quotes`, a quote is a character like any other.
  explicit CsvColumn(std::string name, bool has_quotes = true);
  ~CsvColumn();

  // Passes on the column's cell once its row is complete.
  absl::Status Feed(std::string_view line, const Consumer& consume);
  // Fails if there was no header, or a quote is still open.
  absl::Status Finish() const;

  // The header's cells. 0 until it is found.
  size_t width() const { return header_.size(); }
  // The place of another column, once it is.
  absl::StatusOr<size_t> Find(const std::string& name) const;
  // The latest that was not empty.
  const Cells& row() const { return row_; }

 private:
  struct Header {
    char separator;
    Cells cells;
  };
  std::optional<Header> AsHeader(std::string_view line) const;
  absl::Status TryHeader(std::string_view line);
  bool IsAnotherHeader(std::string_view line) const;
  absl::Status NoHeader() const;

  std::string name_;
  bool has_quotes_;
  size_t lines_ = 0;
  bool after_blank_ = false;
  std::string first_line_;

  std::unique_ptr<CsvParser> parser_;  // Set once the header is found.
  size_t column_ = 0;
  Cells header_;
  Cells row_;
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_CSV_COLUMN_H_
