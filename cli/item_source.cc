#include "cli/item_source.h"

#include <algorithm>
#include <format>
#include <optional>
#include <print>

#include "core/base/text.h"
#include "core/base/words.h"

namespace sketchd::cli {
namespace {

constexpr std::string_view kNameTheEncoding =
    "name its encoding, such as --encoding windows-1252";

// None for plain lines.
absl::StatusOr<std::unique_ptr<Records>> RecordsFor(const ItemSource& source,
                                                    const Consumer& consume) {
  if (!source.has_records()) return nullptr;
  std::vector<Pick> picks = source.beside;
  picks.push_back({source.column + source.field + source.log_field, consume});
  if (!source.log_field.empty()) return LogRecords(std::move(picks));
  return source.field.empty() ? TableRecords(std::move(picks), source.table)
                              : JsonRecords(std::move(picks));
}

absl::Status ReadText(const ItemSource& source, const Consumer& consume) {
  SKETCHD_ASSIGN_OR_RETURN(const std::unique_ptr<Records> records,
                           RecordsFor(source, consume));
  const Consumer consume_trimmed = [&](std::string_view text) {
    text = Trim(text);
    return text.empty() ? absl::OkStatus() : consume(text);
  };

  TextOptions options = source.text;
  const bool prose = source.words || source.prose;
  options.wrap = prose && !records;
  const std::string remedy = std::format(
      "{}{}", kNameTheEncoding, source.may_be_raw ? ", or use --raw" : "");
  uint64_t stray_lines = 0;
  const auto check_text = [&](std::string_view line) {
    if (line.contains('\0')) {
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
  const Consumer check = [&](std::string_view line) {
    const absl::Status status = check_text(line);
    return !status.ok() && records && records->IsPartOfRecord(line)
               ? Unskippable(status)
               : status;
  };
  const Consumer consume_record = [&](std::string_view line) {
    return records->Feed(line);
  };
  SKETCHD_RETURN_IF_ERROR(ReadLines(options,
                                    records ? consume_record : consume_trimmed,
                                    source.any_bytes ? nullptr : check));
  if (stray_lines > 0) {
    std::println(
        stderr,
        "sketchctl: {}: {} of the lines had bytes that are not UTF-8, which "
        "ended a word; if the file is not UTF-8, {}",
        NameOf(source.text), FormatCount(stray_lines), kNameTheEncoding);
  }
  return records ? Annotate(records->Finish(), NameOf(source.text))
                 : absl::OkStatus();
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
