#include "cli/line_reader.h"

#include <unicode/ucnv.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <memory>
#include <optional>
#include <vector>

#include "cli/block_reader.h"
#include "core/base/text.h"

namespace sketchd::cli {
namespace {

// Turns blocks of some encoding into UTF-8.
class Decoder {
 public:
  static absl::StatusOr<Decoder> For(const std::string& encoding) {
    UErrorCode error = U_ZERO_ERROR;
    Decoder decoder;
    decoder.from_.adoptInstead(ucnv_open(encoding.c_str(), &error));
    decoder.to_.adoptInstead(ucnv_open("UTF-8", &error));
    ucnv_setToUCallBack(decoder.from_.getAlias(), UCNV_TO_U_CALLBACK_STOP,
                        nullptr, nullptr, nullptr, &error);
    if (U_FAILURE(error))
      return InvalidArgument("the encoding {} is unknown", Quoted(encoding));
    // A byte order mark would have brought a name with the order.
    const UConverterType type = ucnv_getType(decoder.from_.getAlias());
    if (type != UCNV_UTF16 && type != UCNV_UTF32) return decoder;
    return InvalidArgument(
        "the file has no byte order mark, so name the order: --encoding "
        "UTF-{0}LE, as Windows writes it, or UTF-{0}BE",
        type == UCNV_UTF16 ? 16 : 32);
  }

  // An empty block ends the input. `text` is what came before any error.
  absl::Status Decode(std::string_view block, std::string_view& text) {
    UErrorCode error = U_ZERO_ERROR;
    const char* in = block.data();
    char* out = output_.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, out + output_.size(),
                   &in, in + block.size(), pivot_.data(), &pivot_read_,
                   &pivot_write_, pivot_.data() + pivot_.size(),
                   /*reset=*/false, /*flush=*/block.empty(), &error);
    const bool valid = U_SUCCESS(std::exchange(error, U_ZERO_ERROR));
    // After an error, the pivot still holds the text that came before it.
    const UChar* rest = pivot_read_;
    if (!valid) {
      ucnv_fromUnicode(to_.getAlias(), &out, output_.data() + output_.size(),
                       &rest, pivot_write_, nullptr, /*flush=*/true, &error);
    }
    text = {output_.data(), out};
    if (valid) return absl::OkStatus();
    return InvalidArgument("the text is not valid {}",
                           ucnv_getName(from_.getAlias(), &error));
  }

 private:
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  // ICU converts by way of UTF-16.
  std::vector<UChar> pivot_ = std::vector<UChar>(4096);
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_write_ = pivot_.data();
  std::string output_ = std::string(8 * BlockReader::kBlockBytes, '\0');
};

// Cuts text that comes in blocks into lines.
constexpr char kUnskippable[] = "sketchd/unskippable";

class LineSplitter {
 public:
  LineSplitter(const TextOptions& options, const Consumer& consume,
               const Consumer& check)
      : options_(options), consume_(consume), check_(check) {}

  absl::Status Feed(std::string_view text) {
    // Looking for one character is several times faster than for either of two.
    const bool has_returns = !options_.raw && text.contains('\r');
    // So is checking a block's whole lines together.
    const std::string_view lines = text.substr(0, text.rfind('\n'));
    is_suspect_ = check_ && (lines.size() == text.size() || has_returns ||
                             lines.contains('\0') || !IsUtf8(lines));
    while (!text.empty()) {
      if (std::exchange(after_return_, false) && text.front() == '\n') {
        text.remove_prefix(1);
      }
      const size_t end =
          has_returns ? text.find_first_of("\r\n") : text.find('\n');
      if (end == text.npos) return Hold(text);
      SKETCHD_RETURN_IF_ERROR(EndLine(text.substr(0, end)));
      after_return_ = text[end] == '\r';
      text.remove_prefix(end + 1);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    return held_.empty() ? absl::OkStatus() : EndLine("");
  }

  uint64_t line_number() const { return line_number_; }

 private:
  absl::Status CheckAndConsume(std::string_view line) const {
    if (check_) SKETCHD_RETURN_IF_ERROR(check_(line));
    return consume_(line);
  }

  absl::Status Hold(std::string_view text) {
    held_ += text;
    if (held_.size() <= options_.max_line_bytes) return absl::OkStatus();
    const size_t space = options_.wrap ? held_.find_last_of(" \t") : held_.npos;
    if (space == held_.npos) {
      return InvalidArgument("the line is longer than {} bytes",
                             FormatCount(options_.max_line_bytes));
    }
    SKETCHD_RETURN_IF_ERROR(
        CheckAndConsume(std::string_view(held_).substr(0, space)));
    held_.erase(0, space + 1);
    return absl::OkStatus();
  }

  absl::Status EndLine(std::string_view rest) {
    if (!held_.empty()) {
      SKETCHD_RETURN_IF_ERROR(Hold(rest));
      rest = held_;
    }
    if (const absl::Status status = is_suspect_ || !held_.empty()
                                        ? CheckAndConsume(rest)
                                        : consume_(rest);
        !status.ok()) {
      if (!options_.on_bad_line || !absl::IsInvalidArgument(status) ||
          status.GetPayload(kUnskippable))
        return status;
      SKETCHD_RETURN_IF_ERROR(options_.on_bad_line(status, line_number_));
    }
    held_.clear();
    ++line_number_;
    return absl::OkStatus();
  }

  const TextOptions& options_;
  const Consumer& consume_;
  const Consumer& check_;
  bool is_suspect_ = false;
  std::string held_;  // The start of a line that the next block goes on with.
  bool after_return_ = false;
  uint64_t line_number_ = 1;
};

// Nothing for UTF-8. Drops the byte order mark from `first_block`.
absl::StatusOr<std::optional<Decoder>> ChooseDecoder(
    const TextOptions& options, std::string_view& first_block) {
  if (options.raw) return std::nullopt;
  UErrorCode error = U_ZERO_ERROR;
  int32_t mark_bytes = 0;
  const char* marked = ucnv_detectUnicodeSignature(
      first_block.data(), static_cast<int32_t>(first_block.size()), &mark_bytes,
      &error);
  // The rarer marks are also ordinary text, such as UTF-7's "+/v8".
  const bool trusted =
      marked != nullptr && (first_block[0] & 0x80 || !first_block[0]);
  const std::string encoding = trusted ? marked : options.encoding;
  if (trusted) first_block.remove_prefix(mark_bytes);
  if (encoding.empty() || encoding == "UTF-8") return std::nullopt;
  return Decoder::For(encoding);
}

absl::Status Pump(BlockReader& blocks, const TextOptions& options,
                  LineSplitter& lines) {
  SKETCHD_ASSIGN_OR_RETURN(std::string_view block, blocks.Next());
  SKETCHD_ASSIGN_OR_RETURN(auto decoder, ChooseDecoder(options, block));
  while (true) {
    std::string_view text = block;
    const absl::Status decoded =
        decoder ? decoder->Decode(block, text) : absl::OkStatus();
    SKETCHD_RETURN_IF_ERROR(lines.Feed(text));
    SKETCHD_RETURN_IF_ERROR(decoded);
    if (block.empty()) return lines.Finish();
    SKETCHD_ASSIGN_OR_RETURN(block, blocks.Next());
  }
}

absl::Status ReadToEnd(BlockReader& blocks, const TextOptions& options,
                       const Consumer& consume, const Consumer& check) {
  LineSplitter lines(options, consume, check);
  const absl::Status status = Pump(blocks, options, lines);
  return Annotate(
      status, std::format("{}, line {}", NameOf(options), lines.line_number()));
}

// Damage shows only at a checksum, long after the wrong lines that it gives. So
// a compressed file is read twice.
absl::Status CheckIfPacked(int file, off_t start, const TextOptions& options) {
  BlockReader probe(file, nullptr);
  const bool is_plain = probe.Next().ok() && !probe.is_packed();
  lseek(file, start, SEEK_SET);
  if (is_plain) return absl::OkStatus();
  BlockReader blocks(file, nullptr);
  SKETCHD_RETURN_IF_ERROR(ReadToEnd(
      blocks, options, [](std::string_view) { return absl::OkStatus(); },
      nullptr));
  lseek(file, start, SEEK_SET);
  return absl::OkStatus();
}

bool IsStdin(const TextOptions& options) {
  return options.path.empty() || options.path == "-";
}

}  // namespace

absl::Status Unskippable(absl::Status fault) {
  fault.SetPayload(kUnskippable, {});
  return fault;
}

std::string NameOf(const TextOptions& options) {
  return IsStdin(options) ? "standard input" : Printable(options.path);
}

absl::Status ReadLines(const TextOptions& options, const Consumer& consume,
                       const Consumer& check) {
  const std::string name = NameOf(options);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      IsStdin(options) ? fdopen(dup(STDIN_FILENO), "rb")
                       : std::fopen(options.path.c_str(), "rb"),
      std::fclose);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open " + name);

  const int descriptor = fileno(file.get());
  const off_t start = lseek(descriptor, 0, SEEK_CUR);
  const bool is_pipe = start < 0 || isatty(descriptor) != 0;
  if (!is_pipe)
    SKETCHD_RETURN_IF_ERROR(CheckIfPacked(descriptor, start, options));
  BlockReader blocks(descriptor, options.on_pause);
  const absl::Status status = ReadToEnd(blocks, options, consume, check);
  if (!absl::IsInvalidArgument(status) || !is_pipe || !blocks.is_packed())
    return status;
  return InvalidArgument(
      "{}; if the compressed data is damaged, earlier lines may be wrong too",
      MessageOf(status));
}

}  // namespace sketchd::cli
