#include "cli/item_source.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <optional>

#include "cli/csv_column.h"
#include "core/base/text.h"
#include "core/base/words.h"

namespace sketchd::cli {
namespace {

constexpr std::string_view kNameTheEncoding =
    "name its encoding, such as --encoding windows-1252";

bool IsUtf8(std::string_view text) {
  UChar32 c = 0;
  for (size_t next = 0; next < text.size() && c >= 0;) {
    U8_NEXT(text, next, text.size(), c);
  }
  return c >= 0;
}

absl::Status ReadText(const ItemSource& source, const Consumer& consume) {
  std::optional<CsvColumn> column;
  if (!source.column.empty()) column.emplace(source.column);
  const Consumer consume_trimmed = [&](std::string_view text) {
    text = Trim(text);
    return text.empty() ? absl::OkStatus() : consume(text);
  };

  TextOptions options = source.text;
  const bool prose = source.words || source.prose;
  options.wrap = prose && !column;
  const std::string remedy = fmt::format(
      "{}{}", kNameTheEncoding, source.may_be_raw ? ", or use --raw" : "");
  uint64_t stray_lines = 0;
  SKETCHD_RETURN_IF_ERROR(ReadLines(options, [&](std::string_view line) {
    if (source.any_bytes) return consume_trimmed(line);
    if (line.find('\0') != line.npos) {
      return InvalidArgument(
          "the file has a zero byte, so it is not UTF-8 text, plain or "
          "compressed; {}",
          remedy);
    }
    if (!IsUtf8(line)) {
      // Long prose often has a few such bytes, and they spoil only their word.
      if (!prose) {
        return InvalidArgument("the text is not UTF-8; {}", remedy);
      }
      ++stray_lines;
    }
    return column ? column->Feed(line, consume_trimmed) : consume_trimmed(line);
  }));
  if (stray_lines > 0) {
    fmt::print(
        stderr,
        "sketchctl: {}: {} of the lines had bytes that are not UTF-8, which "
        "ended a word; if the file is not UTF-8, {}\n",
        NameOf(source.text), FormatCount(stray_lines), kNameTheEncoding);
  }
  return column ? column->Finish() : absl::OkStatus();
}

absl::Status ReadWhole(const ItemSource& source, const Consumer& consume) {
  for (const std::string& argument : source.arguments) {
    SKETCHD_RETURN_IF_ERROR(consume(argument));
  }
  if (!source.arguments.empty()) return absl::OkStatus();
  return source.text.raw ? ReadLines(source.text, consume)
                         : ReadText(source, consume);
}

}  // namespace

absl::Status ReadItems(const ItemSource& source, const Consumer& consume) {
  if (!source.words) return ReadWhole(source, consume);
  WordSplitter words;
  return ReadWhole(source, [&](std::string_view text) {
    return words.Split(text, consume);
  });
}

}  // namespace sketchd::cli
