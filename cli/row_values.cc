#include "cli/row_values.h"

namespace sketchd::cli {

absl::StatusOr<uint64_t> ParseWeight(std::string_view text) {
  const bool may_be_thousands = text.ends_with(".000") && text.size() <= 7;
  absl::StatusOr<uint64_t> weight = ParseCount(text);
  if (weight.ok() && ParseNumber(text).ok() && !may_be_thousands) return weight;
  return InvalidArgument(
      "the weight {:?} is not a whole number like 0, 12 or 1000", text);
}

absl::StatusOr<Instant> ParseRowTime(
    std::string_view text, const std::optional<absl::TimeZone>& zone) {
  constexpr size_t kDateLength = 10;
  std::string standard(text);
  if (standard.ends_with(" UTC")) standard.replace(standard.size() - 4, 4, "Z");
  if (standard.size() > kDateLength && standard[kDateLength] == ' ')
    standard[kDateLength] = 'T';
  absl::StatusOr<Instant> instant = ParseInstant(standard);
  if (instant.ok()) return instant;

  const absl::StatusOr<Instant> as_utc = ParseInstant(standard + "Z");
  if (!as_utc.ok()) return instant;
  if (!zone)
    return InvalidArgument(
        "{:?} has no offset from UTC; name its zone, such as --time-zone "
        "Europe/Paris",
        text);
  const absl::CivilSecond civil =
      absl::ToCivilSecond(absl::FromChrono(*as_utc), absl::UTCTimeZone());
  const absl::TimeZone::TimeInfo local = zone->At(civil);
  if (local.kind != absl::TimeZone::TimeInfo::UNIQUE)
    return InvalidArgument(
        "{:?} came twice or never in {}, as the clocks changed; give it an "
        "offset",
        text, zone->name());
  return *as_utc - std::chrono::seconds(zone->At(local.pre).offset);
}

absl::StatusOr<absl::TimeZone> ParseTimeZone(const std::string& name) {
  absl::TimeZone zone;
  if (absl::LoadTimeZone(name, &zone)) return zone;
  return InvalidArgument("{:?} is not a time zone like UTC or Europe/Paris",
                         name);
}

}  // namespace sketchd::cli
