#include "server/heap.h"

#include <malloc.h>

#include <algorithm>
#include <thread>

namespace sketchd {

void TuneHeap(uint64_t budget) {
  // Each arena keeps its own spare memory, and glibc makes eight for each core.
  const uint64_t arenas =
      uint64_t{8} * std::max(1U, std::thread::hardware_concurrency());
  // With none, the heap gives request buffers back to the system and faults
  // them in again, call after call.
  const auto spare =
      static_cast<int>(std::min<uint64_t>(budget / 8 / arenas, 64 << 20));
  mallopt(M_TRIM_THRESHOLD, spare);
  mallopt(M_MMAP_THRESHOLD, std::max(spare / 4, 128 << 10));
  // Or it joins a million freed blocks all at once, in some unlucky call.
  mallopt(M_MXFAST, 0);
  // Under a sanitizer nothing else sets up this heap, and two threads that
  // trim it would race to.
  malloc_trim(0);
}

}  // namespace sketchd
