// The measurements of docs/accuracy.md. Each prints the figures that the page
// quotes, and throws if a sketch refuses its input.

#ifndef SKETCHD_TESTS_ACCURACY_MEASUREMENTS_H_
#define SKETCHD_TESTS_ACCURACY_MEASUREMENTS_H_

#include <stdexcept>

#include "core/base/status.h"
#include "tests/accuracy/table.h"

namespace sketchd::accuracy {

Table MeasureBloom();
Table MeasureCuckoo();
Table MeasureWindow();
Table MeasureCountMin();
Table MeasureTopK();
Table MeasureHyperLogLog();
Table MeasureMinHash();
Table MeasureTDigest();
Table MeasureLsh();
// Has no plot, since its input differs from one system to the next.
void MeasureLshOnCopyrightFiles();

inline void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

inline double Share(auto part, auto whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace sketchd::accuracy

#endif  // SKETCHD_TESTS_ACCURACY_MEASUREMENTS_H_
