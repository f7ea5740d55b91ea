#ifndef SKETCHD_CORE_BASE_VECTORS_H_
#define SKETCHD_CORE_BASE_VECTORS_H_

namespace sketchd {

// From now on, the code that picks vector instructions at run time uses none.
// No result changes.
void DisableVectorInstructions();

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_VECTORS_H_
