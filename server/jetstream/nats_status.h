#ifndef SKETCHD_SERVER_JETSTREAM_NATS_STATUS_H_
#define SKETCHD_SERVER_JETSTREAM_NATS_STATUS_H_

#include <nats/nats.h>

#include "core/base/status.h"

namespace sketchd::jetstream {

// Call it on the thread that got `status`. What may pass is UNAVAILABLE.
absl::Status StatusOf(natsStatus status, jsErrCode code = {});

}  // namespace sketchd::jetstream

#endif  // SKETCHD_SERVER_JETSTREAM_NATS_STATUS_H_
