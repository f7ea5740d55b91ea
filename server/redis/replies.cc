#include "server/redis/replies.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/format.h"
#include "core/base/text.h"

namespace sketchd::redis {
namespace {

constexpr size_t kMostLineBytes = 24;

char* WriteLine(char* next, char mark, int64_t number) {
  *next++ = mark;
  next = std::to_chars(next, next + kMostLineBytes - 3, number).ptr;
  return std::copy_n("\r\n", 2, next);
}

int64_t Capped(uint64_t count) {
  return static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX));
}

}  // namespace

void Replies::Status(std::string_view text) {
  bytes_.append("+").append(Printable(text)).append("\r\n");
}

void Replies::Error(std::string_view line) {
  bytes_.append("-").append(Printable(line)).append("\r\n");
}

void Replies::Count(uint64_t count) { Integer(Capped(count)); }

void Replies::Real(double number) {
  const std::string text = std::isnan(number) ? "nan" : FormatNumber(number);
  is_resp3() ? void(bytes_.append(",").append(text).append("\r\n"))
             : Bulk(text);
}

void Replies::Bulk(std::string_view bytes) {
  Line('$', std::ssize(bytes));
  bytes_.append(bytes).append("\r\n");
}

void Replies::Text(std::string_view text) {
  if (!is_resp3()) return Bulk(text);
  Line('=', std::ssize(text) + 4);
  bytes_.append("txt:").append(text).append("\r\n");
}

void Replies::Map(size_t pairs) {
  is_resp3() ? Line('%', static_cast<int64_t>(pairs)) : Array(2 * pairs);
}

void Replies::Bools(std::span<const uint8_t> values) {
  Array(values.size());
  const size_t before = bytes_.size();
  bytes_.resize(before + 4 * values.size());
  for (char* next = &bytes_[before]; const uint8_t value : values)
    next = std::copy_n(BoolText(value != 0), 4, next);
}

void Replies::Counts(std::span<const uint64_t> counts) {
  const size_t before = bytes_.size();
  bytes_.resize_and_overwrite(before + kMostLineBytes * (counts.size() + 1),
                              [&](char* all, size_t /*room*/) {
                                char* next = WriteLine(all + before, '*',
                                                       std::ssize(counts));
                                for (const uint64_t count : counts)
                                  next = WriteLine(next, ':', Capped(count));
                                return next - all;
                              });
}

void Replies::Line(char mark, int64_t number) {
  char line[kMostLineBytes];
  bytes_.append(line, WriteLine(line, mark, number) - line);
}

}  // namespace sketchd::redis
