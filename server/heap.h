#ifndef SKETCHD_SERVER_HEAP_H_
#define SKETCHD_SERVER_HEAP_H_

#include <cstdint>

namespace sketchd {

// Sets how much freed memory malloc keeps: enough to be quick, and at most an
// eighth of `budget` bytes. Call it before any thread starts.
void TuneHeap(uint64_t budget);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_HEAP_H_
