#include "core/base/vectors.h"

#include <hwy/targets.h>

namespace sketchd {

void DisableVectorInstructions() {
  hwy::DisableTargets(~(HWY_EMU128 | HWY_SCALAR));
}

}  // namespace sketchd
