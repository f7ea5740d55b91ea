#include "server/redis/command_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/base/text.h"

namespace sketchd::redis {
namespace {

constexpr size_t kMaxLineBytes = 64 << 10;

// The number after a type's mark, such as the 5 in "$5\r\n".
struct Length {
  enum { kWhole, kPartial, kWrong } state = kPartial;
  size_t value = 0;
  size_t end = 0;  // Of its line.
};

[[gnu::always_inline]] inline Length LengthAt(std::string_view input,
                                              size_t mark) {
  constexpr size_t kMostDigits = 10;
  size_t value = 0;
  size_t next = mark + 1;
  for (; next < input.size() && input[next] >= '0' && input[next] <= '9';
       ++next) {
    if (next > mark + kMostDigits) return {Length::kWrong};
    value = 10 * value + (input[next] - '0');
  }
  if (next < input.size() && (input[next] != '\r' || next == mark + 1))
    return {Length::kWrong};
  if (next + 2 > input.size()) return {};
  return {input[next + 1] == '\n' ? Length::kWhole : Length::kWrong, value,
          next + 2};
}

absl::Status TooLong(size_t limit) {
  return InvalidArgument("a command may have at most {}",
                         FormatBytes(static_cast<double>(limit)));
}

}  // namespace

absl::StatusOr<size_t> CommandReader::Read(std::string_view input,
                                           Limits limits) {
  if (input.empty()) return 0;
  if (input[0] != '*') return ReadLine(input, limits);
  // The bytes may have moved since the first words were seen.
  if (checked_ > 0) {
    const absl::StatusOr<size_t> length = ReadArray(input, limits);
    if (length.value_or(0) == 0) return length;
  }
  return ReadArray(input, limits);
}

absl::StatusOr<size_t> CommandReader::ReadArray(std::string_view input,
                                                Limits limits) {
  words_.clear();
  size_t next = std::exchange(checked_, 0);
  size_t left = words_left_;
  if (next == 0) {
    const Length count = LengthAt(input, 0);
    if (count.state == Length::kPartial) return 0;
    if (count.state == Length::kWrong)
      return InvalidArgument("invalid multibulk length");
    if (count.value > limits.words)
      return InvalidArgument("a command may have at most {} words",
                             FormatCount(limits.words));
    next = count.end;
    left = count.value;
  }
  for (; left > 0 && next < input.size(); --left) {
    if (input[next] != '$')
      return InvalidArgument("expected '$', got {}",
                             Quoted(input.substr(next, 1)));
    const Length length = LengthAt(input, next);
    if (length.state == Length::kPartial) break;
    if (length.state == Length::kWrong)
      return InvalidArgument("invalid bulk length");
    const size_t end = length.end + length.value;
    if (end + 2 > limits.bytes) return TooLong(limits.bytes);
    if (end + 2 > input.size()) break;
    if (input[end] != '\r' || input[end + 1] != '\n')
      return InvalidArgument("a bulk string is longer than it says");
    words_.emplace_back(input.data() + length.end, length.value);
    next = end + 2;
  }
  if (left == 0) return next;
  checked_ = next;
  words_left_ = left;
  return 0;
}

absl::StatusOr<size_t> CommandReader::ReadLine(std::string_view input,
                                               Limits limits) {
  const size_t limit = std::min(limits.bytes, kMaxLineBytes);
  const size_t end =
      input.substr(0, limit).find('\n', std::exchange(checked_, 0));
  if (end == input.npos) {
    if (input.size() >= limit) return TooLong(limit);
    checked_ = input.size();
    return 0;
  }
  // Taken as they are, they would become part of a name or an item.
  if (input.substr(0, end).find_first_of("\"'") != input.npos)
    return InvalidArgument(
        "an inline command cannot have quotes; use a client");
  words_.clear();
  for (const absl::string_view word :
       absl::StrSplit(absl::string_view(input.data(), end),
                      absl::ByAnyChar(" \t\r"), absl::SkipEmpty()))
    words_.emplace_back(word.data(), word.size());
  return end + 1;
}

}  // namespace sketchd::redis
