// Items for tests and benchmarks.

#ifndef SKETCHD_TESTS_SUPPORT_KEYS_H_
#define SKETCHD_TESTS_SUPPORT_KEYS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/sketch/hash.h"

namespace sketchd {

inline constexpr char kWordListPath[] = "/usr/share/dict/american-english-huge";
inline constexpr char kDictionaryPath[] = "/usr/share/dictd/gcide.dict.dz";

class Keys {
 public:
  // Distinct, 33 bytes each. Different ranges have none in common.
  static Keys Urls(uint64_t first, size_t count);
  // "0", "1", "2" and so on.
  static Keys Sequential(uint64_t first, size_t count);
  // 16 random bytes each.
  static Keys Random(uint64_t seed, size_t count);
  // The 348,454 distinct lines of the word list.
  static Keys WordList();
  // The runs of ASCII letters in the dictionary: over five million.
  static Keys DictionaryWords();

  // NOLINTNEXTLINE(google-explicit-constructor): stands in for its items.
  operator Items() const { return views_; }
  Items items() const { return views_; }
  size_t size() const { return views_.size(); }

 private:
  explicit Keys(std::pair<std::string, std::vector<size_t>> bytes_and_lengths);

  std::unique_ptr<std::string> bytes_;
  std::vector<std::string_view> views_;
};

// Uniform hashes, for tests that need more than items could quickly give.
Hashes RandomHashes(uint64_t seed, size_t count);

}  // namespace sketchd

#endif  // SKETCHD_TESTS_SUPPORT_KEYS_H_
