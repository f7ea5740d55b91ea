#include "core/base/words.h"

#include <unicode/brkiter.h>
#include <unicode/utext.h>

namespace sketchd {

struct WordSplitter::Icu {
  UErrorCode error = U_ZERO_ERROR;
  std::unique_ptr<icu::BreakIterator> breaks{
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), error)};
  icu::LocalUTextPointer text{utext_openUTF8(nullptr, "", 0, &error)};
};

WordSplitter::WordSplitter() : icu_(std::make_unique<Icu>()) {}
WordSplitter::~WordSplitter() = default;

absl::Status WordSplitter::Split(std::string_view text,
                                 const Consumer& consume) {
  utext_openUTF8(icu_->text.getAlias(), text.data(),
                 static_cast<int64_t>(text.size()), &icu_->error);
  if (U_FAILURE(icu_->error)) {
    return Unknown("cannot split words: {}", u_errorName(icu_->error));
  }
  icu::BreakIterator& breaks = *icu_->breaks;
  breaks.setText(icu_->text.getAlias(), icu_->error);
  for (int32_t start = breaks.first(), end = breaks.next();
       end != icu::BreakIterator::DONE; start = end, end = breaks.next()) {
    if (breaks.getRuleStatus() == UBRK_WORD_NONE) continue;
    SKETCHD_RETURN_IF_ERROR(consume(text.substr(start, end - start)));
  }
  return absl::OkStatus();
}

}  // namespace sketchd
