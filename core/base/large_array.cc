#include "core/base/large_array.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace sketchd {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr size_t kHugePage = size_t{2} << 20;

size_t RoundUpToHugePage(size_t bytes) {
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

// Mapped directly because the heap would hand back pages that are already
// small, and would keep a deleted sketch's memory from the system.
void* AllocateLarge(size_t bytes) {
  if (bytes < kHugePage) return ::operator new(bytes, kCacheLine);

  const size_t length = RoundUpToHugePage(bytes);
  void* mapped = mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();

  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t lead = RoundUpToHugePage(address) - address;
  char* start = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(start + length, kHugePage - lead);
  // Only `bytes`, so that a partly used last page stays small.
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

void FreeLarge(void* memory, size_t bytes) {
  if (bytes < kHugePage) {
    ::operator delete(memory, kCacheLine);
  } else {
    munmap(memory, RoundUpToHugePage(bytes));
  }
}

}  // namespace sketchd
