#include "core/base/portable_math.h"

#include <cmath>
#include <numbers>

namespace sketchd {

// e^x = 2^n e^r with r small enough for a short Taylor series.
double PortableExp(double x) {
  const double twos = std::floor(x / std::numbers::ln2 + 0.5);
  const double rest = x - twos * std::numbers::ln2;
  double sum = 1;
  for (int term = 13; term > 0; --term) sum = 1 + sum * (rest * (1.0 / term));
  return std::ldexp(sum, static_cast<int>(twos));
}

// ln(2^n m) = n ln 2 + 2 artanh((m - 1) / (m + 1)) with m close to 1.
double PortableLog(double x) {
  int twos = 0;
  std::frexp(x * std::numbers::sqrt2 / 2, &twos);
  const double mantissa = std::ldexp(x, -twos);
  const double z = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int odd = 21; odd > 0; odd -= 2) sum = 1.0 / odd + sum * z * z;
  return twos * std::numbers::ln2 + 2 * z * sum;
}

}  // namespace sketchd
