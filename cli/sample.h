#ifndef SKETCHD_CLI_SAMPLE_H_
#define SKETCHD_CLI_SAMPLE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/sketch/hash.h"

namespace sketchd::cli {

enum class KeyShape {
  kUrl,     // 33 bytes, all different.
  kShort,   // Numbers of up to 10 digits, all different.
  kLong,    // 60 to 200 bytes, all different.
  kSkewed,  // A million words of 4 to 15 bytes, by Zipf's law.
};

// Which of a sample's items go in one call.
struct Range {
  size_t first = 0;
  size_t count = 0;
};

// Made-up input for a benchmark, the same each time.
class Sample {
 public:
  // Of the items to ask about, every other is the one to add at that place.
  enum Purpose { kToAdd, kToAsk };

  Sample(KeyShape shape, size_t count, Purpose purpose = kToAdd);
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;

  size_t size() const { return items_.size(); }
  Items items(Range range) const {
    return Items(items_).subspan(range.first, range.count);
  }
  // Log-normal, like latencies. There are none to ask about.
  std::span<const double> values(Range range) const {
    return std::span(values_).subspan(range.first, range.count);
  }

 private:
  std::string bytes_;
  std::vector<std::string_view> items_;
  std::vector<double> values_;
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_SAMPLE_H_
