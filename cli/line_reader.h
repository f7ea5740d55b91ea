#ifndef SKETCHD_CLI_LINE_READER_H_
#define SKETCHD_CLI_LINE_READER_H_

#include <string>
#include <string_view>

#include "core/base/text.h"
#include "proto/wire/limits.h"

namespace sketchd::cli {

struct TextOptions {
  std::string path;      // Empty or "-" is standard input.
  std::string encoding;  // Empty is UTF-8. A byte order mark overrules it.
  bool raw = false;      // No decoding, and only \n ends a line.
  // Cut a line that is longer than an item may be at a space, not refuse it.
  bool wrap = false;
  size_t max_line_bytes = wire::kMaxItemBytes;
  // For when a pipe has nothing more for now, as BlockReader's.
  std::function<absl::Status()> on_pause;
  // Hears of each line that is refused with INVALID_ARGUMENT, and of its
  // number. The reading goes on if it returns OK.
  std::function<absl::Status(const absl::Status&, uint64_t line)> on_bad_line;
};

// Marks a fault of more than one line, which `on_bad_line` then cannot skip.
absl::Status Unskippable(absl::Status fault);

// The file, as a message names it.
std::string NameOf(const TextOptions& options);

// Reads a file, plain or compressed, in constant memory, and passes on each
// line as UTF-8 without its \n, \r\n or \r. Any error, the consumer's too,
// gains the file's name and the line's number. `check`, if set, first gets at
// least the lines that have a zero byte or are not UTF-8.
absl::Status ReadLines(const TextOptions& options, const Consumer& consume,
                       const Consumer& check = nullptr);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_LINE_READER_H_
