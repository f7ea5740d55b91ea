#ifndef SKETCHD_CORE_BASE_SORT_H_
#define SKETCHD_CORE_BASE_SORT_H_

#include <cstdint>
#include <span>

namespace sketchd {

// In vector instructions: several times as fast as std::sort.
void SortNumbers(std::span<uint64_t> numbers);

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_SORT_H_
