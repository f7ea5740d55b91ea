#include <algorithm>
#include <array>
#include <print>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/time/time.h"
#include "cli/records.h"
#include "core/blocklist/address.h"

namespace sketchd::cli {
namespace {

// The first nine are the line's own, in order. The rest come from its request.
enum Field {
  kAddress,
  kIdentity,
  kUser,
  kTime,
  kRequest,
  kStatus,
  kBytes,
  kReferer,
  kAgent,
  kMethod,
  kTarget,
  kPath,
  kFields
};
constexpr std::array<std::string_view, kFields> kFieldNames = {
    "address", "identity", "user",  "time",   "request", "status",
    "bytes",   "referer",  "agent", "method", "target",  "path"};

using Fields = std::array<std::string_view, kFields>;

// Takes a word, or what is in brackets or quotes, and the space after it. None
// if it does not have that form.
std::optional<std::string_view> TakeField(Field field, std::string_view& rest) {
  if (field != kTime && field != kRequest && field < kReferer) {
    // A user's name may have spaces.
    const std::string_view word =
        rest.substr(0, rest.find(field == kUser ? " [" : " "));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    return word.empty() ? std::nullopt : std::optional(word);
  }
  const char closing = field == kTime ? ']' : '"';
  if (!rest.starts_with(field == kTime ? '[' : '"')) return std::nullopt;
  size_t end = 1;
  while (end < rest.size() && rest[end] != closing)
    end += rest[end] == '\\' ? 2 : 1;
  if (end >= rest.size()) return std::nullopt;
  const std::string_view inside = rest.substr(1, end - 1);
  rest.remove_prefix(std::min(end + 2, rest.size()));
  return inside;
}

absl::StatusOr<Fields> ParseLine(std::string_view rest) {
  // Apache's vhost_combined starts with the site, and proxies add a list of
  // addresses.
  const std::string_view first = rest.substr(0, rest.find(' '));
  const std::string_view after =
      rest.substr(std::min(first.size() + 1, rest.size()));
  if (first.ends_with(','))
    return InvalidArgument(
        "the line starts with several addresses, and the combined log format "
        "has one");
  if (blocklist::Address::Parse(after.substr(0, after.find(' ')))) rest = after;

  Fields fields;
  // The common format ends before the referer.
  for (int field = kAddress;
       field <= kAgent && (field != kReferer || rest.starts_with('"'));
       ++field) {
    const std::optional<std::string_view> value =
        TakeField(static_cast<Field>(field), rest);
    if (!value)
      return InvalidArgument(
          "the line is not in the combined log format, at its {}",
          kFieldNames[field]);
    fields[field] = *value;
  }
  // A scanner's request may be anything.
  const std::string_view request = fields[kRequest];
  const std::string_view method = request.substr(0, request.find(' '));
  if (method.size() < request.size() &&
      std::ranges::all_of(method, absl::ascii_isupper)) {
    fields[kMethod] = method;
    fields[kTarget] = request.substr(method.size() + 1);
    fields[kTarget] =
        fields[kTarget].substr(0, fields[kTarget].rfind(" HTTP/"));
    fields[kPath] = fields[kTarget].substr(0, fields[kTarget].find('?'));
  }
  if (fields[kUser] == R"("")") fields[kUser] = "";
  if (fields[kBytes] == "-") fields[kBytes] = "0";
  return fields;
}

// A time as ParseInstant reads it, and anything else without the server's
// escapes.
absl::StatusOr<std::string> Decoded(Field field, std::string_view logged) {
  const absl::string_view text(logged.data(), logged.size());
  if (field == kTime) {
    absl::Time time;
    if (absl::ParseTime("%d/%b/%Y:%H:%M:%S %z", text, &time, nullptr))
      return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
    return InvalidArgument("{} is not a time like 02/Jan/2027:10:00:00 +0000",
                           Quoted(logged));
  }
  // Unlike C's, a \x here has just two digits.
  std::string decoded;
  for (size_t i = 0; i < text.size();) {
    const size_t length = text[i] != '\\'                ? 1
                          : text.substr(i + 1, 1) == "x" ? 4
                                                         : 2;
    std::string character(text.substr(i, length));
    if (length > 1) absl::CUnescape(text.substr(i, length), &character);
    decoded += character;
    i += length;
  }
  return decoded;
}

class AccessLog final : public Records {
 public:
  AccessLog(std::vector<Pick> picks, std::vector<Field> fields)
      : picks_(std::move(picks)), fields_(std::move(fields)) {}

  absl::Status Feed(std::string_view line) override {
    line = Trim(line);
    if (line.empty()) return absl::OkStatus();
    SKETCHD_ASSIGN_OR_RETURN(const Fields fields, ParseLine(line));
    if (const std::string_view item = fields[fields_.back()];
        item.empty() || item == "-") {
      ++lines_without_items_;
      return absl::OkStatus();
    }
    for (size_t i = 0; i < picks_.size(); ++i) {
      const std::string_view logged = fields[fields_[i]];
      if (fields_[i] != kTime && !logged.contains('\\')) {
        SKETCHD_RETURN_IF_ERROR(picks_[i].consume(logged));
        continue;
      }
      SKETCHD_ASSIGN_OR_RETURN(const std::string value,
                               Decoded(fields_[i], logged));
      SKETCHD_RETURN_IF_ERROR(picks_[i].consume(value));
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    if (lines_without_items_ > 0)
      std::println(stderr, "sketchctl: {} of the lines had nothing for {}",
                   FormatCount(lines_without_items_),
                   Quoted(picks_.back().name));
    return absl::OkStatus();
  }

 private:
  const std::vector<Pick> picks_;
  const std::vector<Field> fields_;  // Of each pick.
  uint64_t lines_without_items_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Records>> LogRecords(std::vector<Pick> picks) {
  std::vector<Field> fields;
  for (const Pick& pick : picks) {
    const auto found = std::ranges::find(kFieldNames, pick.name);
    if (found == kFieldNames.end())
      return InvalidArgument("an access log has no field {}, only {}",
                             Quoted(pick.name), Joined(kFieldNames, ", "));
    fields.push_back(static_cast<Field>(found - kFieldNames.begin()));
  }
  return std::make_unique<AccessLog>(std::move(picks), std::move(fields));
}

}  // namespace sketchd::cli
