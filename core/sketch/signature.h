// A document in 520 bytes, from which its similarity to another can be told.
// How one is made is part of the stored format.
//
// Round after round, each item throws a ball into one of 512 bins, and a bin
// keeps its first. Two documents agree in a bin as often as their Jaccard
// similarity says, or by a chance of 1 in 256 since only a byte is kept.
// Papers: Dahlgaard, Knudsen and Thorup, "Fast Similarity Sketching"; Li and
// König, "b-Bit Minwise Hashing".

#ifndef SKETCHD_CORE_SKETCH_SIGNATURE_H_
#define SKETCHD_CORE_SKETCH_SIGNATURE_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "core/base/status.h"
#include "core/sketch/hash.h"

namespace sketchd {

struct Signature {
  static constexpr size_t kBins = 512;
  // Of SimilarityTo, at its worst.
  static constexpr double kStandardError = 0.0222;

  // Of a set, so order and repeats do not matter.
  static Signature Of(Hashes hashes);

  // The Jaccard estimate. It is 1 for equal sets only, and 0 if one is empty.
  double SimilarityTo(const Signature& other) const;

  bool empty() const { return digest == 0; }
  bool operator==(const Signature&) const = default;

  Hash digest = 0;  // Of the whole set.
  std::array<uint8_t, kBins> bins{};
};

// The hash of each run of `words` words in UTF-8 text, joined by single spaces.
// A text with fewer words is one run.
absl::StatusOr<Hashes> HashShingles(std::string_view text, size_t words,
                                    bool ignore_case);

}  // namespace sketchd

#endif  // SKETCHD_CORE_SKETCH_SIGNATURE_H_
