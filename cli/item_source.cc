#include "cli/item_source.h"

#include <algorithm>
#include <optional>

#include "cli/csv_column.h"
#include "core/base/text.h"
#include "core/base/words.h"

namespace sketchd::cli {
namespace {

constexpr std::string_view kNameTheEncoding =
    "name its encoding, such as --encoding windows-1252";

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
  const Consumer check = [&](std::string_view line) {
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
    return absl::OkStatus();
  };
  const Consumer consume_row = [&](std::string_view line) {
    return column->Feed(line, consume_trimmed);
  };
  SKETCHD_RETURN_IF_ERROR(ReadLines(options,
                                    column ? consume_row : consume_trimmed,
                                    source.any_bytes ? nullptr : check));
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
