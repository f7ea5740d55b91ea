#ifndef SKETCHD_CLI_ITEM_SOURCE_H_
#define SKETCHD_CLI_ITEM_SOURCE_H_

#include <string>
#include <vector>

#include "cli/line_reader.h"
#include "cli/records.h"

namespace sketchd::cli {

// Where a command's items come from.
struct ItemSource {
  bool has_records() const { return !(column + field + log_field).empty(); }

  std::vector<std::string> arguments;  // If there are any, no file is read.
  TextOptions text;
  std::string column;        // If set, the file is a table with a header.
  std::string field;         // If set, it is JSON Lines.
  std::string log_field;     // If set, it is an access log.
  std::vector<Pick> beside;  // Other columns or fields, read before each item.
  TableOptions table;
  bool words = false;      // Split each argument, line or cell into words.
  bool prose = false;      // Read lines as for `words`, but leave them whole.
  bool any_bytes = false;  // Take lines that are not UTF-8 as they are.
  bool may_be_raw = true;  // Whether the command has --raw to advise.
};

// Arguments and raw lines are items exactly as they are. Other lines and cells
// must be text; they are trimmed, and skipped if that leaves nothing.
absl::Status ReadItems(const ItemSource& source, const Consumer& consume);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ITEM_SOURCE_H_
