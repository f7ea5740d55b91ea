// Items in lines that have structure: the rows of a table, JSON Lines or an
// access log.

#ifndef SKETCHD_CLI_RECORDS_H_
#define SKETCHD_CLI_RECORDS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/csv_column.h"
#include "core/base/text.h"

namespace sketchd::cli {

// A column or a field, and who gets its values.
struct Pick {
  std::string name;
  Consumer consume;
};

class Records {
 public:
  virtual ~Records() = default;

  // For a record that has an item, each pick gets its trimmed value, in order.
  // The last is the item's.
  virtual absl::Status Feed(std::string_view line) = 0;
  virtual absl::Status Finish() = 0;
  // Whether the next line, if it were this one, would be just a part of a
  // record.
  virtual bool IsPartOfRecord(std::string_view /*line*/) const { return false; }
};

enum class TotalRow { kKeep, kSkip };

struct TableOptions {
  // For a first or last row that starts with "Total". With neither, that is an
  // error.
  std::optional<TotalRow> total_row;
  CsvOptions csv;
};

// table_records.cc
std::unique_ptr<Records> TableRecords(std::vector<Pick> picks,
                                      const TableOptions& options);

// json_records.cc: dots in a name reach into objects. Each element of an array
// is an item, and a number is the text that the file has for it.
std::unique_ptr<Records> JsonRecords(std::vector<Pick> picks);

// log_records.cc: the access logs of nginx and Apache, in the combined or the
// common format. INVALID_ARGUMENT if a pick names no field of those.
absl::StatusOr<std::unique_ptr<Records>> LogRecords(std::vector<Pick> picks);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_RECORDS_H_
