#ifndef SKETCHD_CORE_BASE_CHECKSUM_H_
#define SKETCHD_CORE_BASE_CHECKSUM_H_

#include <cstdint>
#include <string_view>

namespace sketchd {

// XXH3-64 of `bytes`. Part of every stored format, so it can never change.
uint64_t Checksum(std::string_view bytes, uint64_t seed = 0);

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_CHECKSUM_H_
