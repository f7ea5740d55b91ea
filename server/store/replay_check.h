#ifndef SKETCHD_SERVER_STORE_REPLAY_CHECK_H_
#define SKETCHD_SERVER_STORE_REPLAY_CHECK_H_

#include "server/store/apply.h"

namespace sketchd {

// Apply trusts the checks that come before the log, so recovery repeats them:
// DATA_LOSS if no server would have logged the command. RESOURCE_EXHAUSTED if
// the machine cannot hold what it adds.
absl::Status CheckReplayed(const State& state, const Command& command);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_REPLAY_CHECK_H_
