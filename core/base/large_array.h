#ifndef SKETCHD_CORE_BASE_LARGE_ARRAY_H_
#define SKETCHD_CORE_BASE_LARGE_ARRAY_H_

#include <cstddef>
#include <vector>

namespace sketchd {

void* AllocateLarge(size_t bytes);
void FreeLarge(void* memory, size_t bytes);

template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class U>
  explicit LargeAllocator(const LargeAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    return static_cast<T*>(AllocateLarge(count * sizeof(T)));
  }
  void deallocate(T* memory, size_t count) {
    FreeLarge(memory, count * sizeof(T));
  }
  bool operator==(const LargeAllocator&) const = default;
};

// A vector for tables that are probed at random. It starts on a cache line, and
// a big one lies on huge pages, which spares most probes a TLB miss.
template <class T>
using LargeArray = std::vector<T, LargeAllocator<T>>;

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_LARGE_ARRAY_H_
