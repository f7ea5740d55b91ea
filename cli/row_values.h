// A row's weight and time, as files have them.

#ifndef SKETCHD_CLI_ROW_VALUES_H_
#define SKETCHD_CLI_ROW_VALUES_H_

#include <optional>

#include "absl/time/time.h"
#include "core/base/text.h"

namespace sketchd::cli {

// A whole number. "1,234" and "1.000" are refused, since they depend on the
// country.
absl::StatusOr<uint64_t> ParseWeight(std::string_view text);

// As ParseInstant, and also with a space for the T, cut short at the day or
// minute, or in milliseconds or finer since 1970. A time without an offset
// needs `zone`, and must have happened there just once.
absl::StatusOr<Instant> ParseRowTime(std::string_view text,
                                     const std::optional<absl::TimeZone>& zone);

// "UTC", "Europe/Paris".
absl::StatusOr<absl::TimeZone> ParseTimeZone(const std::string& name);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ROW_VALUES_H_
