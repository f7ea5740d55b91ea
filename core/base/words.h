#ifndef SKETCHD_CORE_BASE_WORDS_H_
#define SKETCHD_CORE_BASE_WORDS_H_

#include <memory>
#include <string_view>

#include "core/base/text.h"

namespace sketchd {

// Finds the words and numbers in UTF-8 text by Unicode's rules (UAX #29), so
// "don't" and "3.14" are one each, and Chinese and Thai are split too.
class WordSplitter {
 public:
  WordSplitter();
  ~WordSplitter();

  // A byte that is not UTF-8 ends a word.
  absl::Status Split(std::string_view text, const Consumer& consume);

 private:
  struct Icu;
  std::unique_ptr<Icu> icu_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_WORDS_H_
