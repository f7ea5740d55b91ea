#include "core/base/checksum.h"

#include <xxhash.h>

namespace sketchd {

uint64_t Checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

RunningChecksum::RunningChecksum()
    : state_(XXH3_createState(), XXH3_freeState) {
  XXH3_64bits_reset(state_.get());
}

void RunningChecksum::Add(std::string_view piece) {
  XXH3_64bits_update(state_.get(), piece.data(), piece.size());
}

uint64_t RunningChecksum::value() const {
  return XXH3_64bits_digest(state_.get());
}

}  // namespace sketchd
