#include "cli/row_values.h"

#include "absl/strings/str_replace.h"

namespace sketchd::cli {

namespace {

std::string StandardTime(std::string text) {
  if (const absl::StatusOr<double> number = ParseNumber(text); number.ok()) {
    // As seconds, a time in milliseconds or finer would be thousands of years
    // off.
    double seconds = *number;
    while (seconds > 1e11) seconds /= 1'000;
    return FormatNumber(seconds);
  }
  constexpr size_t kDate = 10;
  constexpr size_t kToMinutes = 16;
  if (text.size() == kDate) text += "T00:00";
  if (text.size() < kToMinutes) return text;
  text[kDate] = text[kDate] == ' ' ? 'T' : text[kDate];
  if (text[kToMinutes] != ':') text.insert(kToMinutes, ":00");
  return absl::StrReplaceAll(text, {{" UTC", "Z"}, {" +", "+"}, {" -", "-"}});
}

}  // namespace

absl::StatusOr<uint64_t> ParseWeight(std::string_view text) {
  const bool may_be_thousands = text.ends_with(".000") && text.size() <= 7;
  absl::StatusOr<uint64_t> weight = ParseCount(text);
  if (weight.ok() && ParseNumber(text).ok() && !may_be_thousands) return weight;
  return InvalidArgument(
      "the weight {} is not a whole number like 0, 12 or 1000", Quoted(text));
}

absl::StatusOr<Instant> ParseRowTime(
    std::string_view text, const std::optional<absl::TimeZone>& zone) {
  // As seconds, these would all be in the first two days of 1970.
  if (const double number = ParseNumber(text).value_or(0);
      number >= 1 && number < 100'000)
    return InvalidArgument(
        "{} looks like a spreadsheet's serial date; format the column as a "
        "date, such as 2027-01-02 10:00",
        Quoted(text));
  const std::string standard = StandardTime(std::string(text));
  absl::StatusOr<Instant> instant = ParseInstant(standard);
  if (instant.ok()) return instant;

  const absl::StatusOr<Instant> as_utc = ParseInstant(standard + "Z");
  if (!as_utc.ok()) return ParseInstant(text);
  if (!zone)
    return InvalidArgument(
        "{} has no offset from UTC; name its zone, such as --time-zone "
        "Europe/Paris",
        Quoted(text));
  const absl::CivilSecond civil =
      absl::ToCivilSecond(absl::FromChrono(*as_utc), absl::UTCTimeZone());
  const absl::TimeZone::TimeInfo local = zone->At(civil);
  if (local.kind != absl::TimeZone::TimeInfo::UNIQUE)
    return InvalidArgument(
        "{} came twice or never in {}, as the clocks changed; give it an "
        "offset",
        Quoted(text), zone->name());
  return *as_utc - std::chrono::seconds(zone->At(local.pre).offset);
}

absl::StatusOr<absl::TimeZone> ParseTimeZone(const std::string& name) {
  absl::TimeZone zone;
  if (absl::LoadTimeZone(name, &zone)) return zone;
  return InvalidArgument("{} is not a time zone like UTC or Europe/Paris",
                         Quoted(name));
}

}  // namespace sketchd::cli
