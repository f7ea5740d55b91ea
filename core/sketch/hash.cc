#include "core/sketch/hash.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/stringoptions.h>

#include <algorithm>
#include <string>

// A call into the shared library would cost as much as hashing a short key.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sketchd {
namespace {

Hash HashBytes(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace

void AppendFolded(std::string_view item, std::string& out) {
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode error = U_ZERO_ERROR;
  icu::CaseMap::utf8Fold(U_FOLD_CASE_DEFAULT, item, sink, nullptr, error);
}

[[gnu::flatten]] Hashes HashItems(Items items, bool ignore_case) {
  Hashes hashes(items.size());
  if (ignore_case) {
    std::string folded;
    std::ranges::transform(items, hashes.begin(), [&](std::string_view item) {
      folded.clear();
      AppendFolded(item, folded);
      return HashBytes(folded);
    });
  } else {
    std::ranges::transform(items, hashes.begin(), HashBytes);
  }
  return hashes;
}

}  // namespace sketchd
