#include "core/base/sort.h"

#include <hwy/contrib/sort/vqsort.h>

namespace sketchd {

void SortNumbers(std::span<uint64_t> numbers) {
  thread_local const hwy::Sorter sorter;
  sorter(numbers.data(), numbers.size(), hwy::SortAscending());
}

}  // namespace sketchd
