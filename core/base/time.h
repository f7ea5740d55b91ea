// Time as sketchd counts it. The core has no clock: callers say what time it
// is.

#ifndef SKETCHD_CORE_BASE_TIME_H_
#define SKETCHD_CORE_BASE_TIME_H_

#include <chrono>

namespace sketchd {

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::sys_time<Duration>;

// Times that users give lie between 1970 and this.
inline constexpr Instant kEndOfTime =
    std::chrono::sys_days(std::chrono::year(9999) / 1 / 1);

inline bool IsPossible(Instant time) {
  return time >= Instant() && time <= kEndOfTime;
}

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_TIME_H_
