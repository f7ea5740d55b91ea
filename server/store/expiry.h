// When a whole sketch is deleted. The structs are part of the stored format.

#ifndef SKETCHD_SERVER_STORE_EXPIRY_H_
#define SKETCHD_SERVER_STORE_EXPIRY_H_

#include <algorithm>
#include <optional>

#include "core/base/time.h"

namespace sketchd {

// As a request states it: at most one of these. None means never.
struct ExpiryRule {
  std::optional<Instant> at;
  std::optional<Duration> ttl;
  std::optional<Duration> idle_ttl;

  bool operator==(const ExpiryRule&) const = default;
};

struct Expiry {
  // In place of an idle ttl: `at` is no date, but the end of a stretch of time.
  static constexpr Duration kCountsDown{-1};

  static Expiry From(const ExpiryRule& rule, Instant now) {
    if (rule.idle_ttl) return Expiry{now, *rule.idle_ttl}.AfterUse(now);
    if (rule.ttl) return {now + *rule.ttl, kCountsDown};
    return {rule.at.value_or(Instant::max())};
  }

  // For one that was read from a file.
  bool is_possible() const {
    return at >= Instant() &&
           (idle_ttl == kCountsDown || IsPossible(Instant(idle_ttl)));
  }
  bool never() const { return at == Instant::max(); }

  // Added to an idle sketch's time, so that most uses need not move it. That
  // keeps queries from writing to the log more than once in this long.
  Duration slack() const {
    return std::min<Duration>(idle_ttl / 16, std::chrono::minutes(1));
  }

  Expiry AfterUse(Instant now) const {
    if (idle_ttl <= Duration() || now + idle_ttl <= at) return *this;
    return {now + idle_ttl + slack(), idle_ttl};
  }

  // When the clock steps, a ttl keeps the time that it had left. So does a date
  // that the step would pass, since a deletion cannot be undone.
  Expiry AfterStep(Instant from, Instant to) const {
    const bool is_date = idle_ttl == Duration();
    if (never() || at <= from || (is_date && at > to)) return *this;
    return {to + (at - from), is_date ? kCountsDown : idle_ttl};
  }

  bool operator==(const Expiry&) const = default;

  Instant at = Instant::max();
  Duration idle_ttl{};  // Above 0 if use puts `at` off.
};

// As in the API. Each that is set must hold.
struct ExpiryConditions {
  bool Allow(const Expiry& present, const Expiry& next) const {
    return (!has_none || present.never()) && (!has_one || !present.never()) &&
           (!is_later || next.at > present.at) &&
           (!is_sooner || next.at < present.at);
  }

  bool has_none = false;
  bool has_one = false;
  bool is_later = false;
  bool is_sooner = false;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_EXPIRY_H_
