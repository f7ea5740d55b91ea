// Numbers and strings as people read and type them.

#ifndef SKETCHD_CORE_BASE_TEXT_H_
#define SKETCHD_CORE_BASE_TEXT_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace sketchd {

// `text` with control characters and bytes that are not UTF-8 written as
// escapes (\t, \n, \x1b), so that it cannot forge a row or drive a terminal.
std::string Printable(std::string_view text);

// "1,234,567".
std::string FormatCount(uint64_t count);

// "512 B", "23.8 MiB".
std::string FormatBytes(double bytes);

// "12", "-0.5", "+1e-3". Only a point is a decimal mark.
absl::StatusOr<double> ParseNumber(std::string_view text);

// A whole number such as "1000", "1e6", "2.5M" or "1B". K, M, B (or G) and T
// are powers of 1,000.
absl::StatusOr<uint64_t> ParseCount(std::string_view text);

// "4096", "512M", "1.5GiB". K, M, G and T are powers of 1,024.
absl::StatusOr<uint64_t> ParseBytes(std::string_view text);

// A number and a unit: "250ms", "30s", "5m", "1.5h", "7d".
absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text);

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_TEXT_H_
