#include "server/service/traffic.h"

#include <utility>

#include "core/base/text.h"

namespace sketchd {

absl::StatusOr<Lease> Traffic::Admit(size_t message_bytes, uint64_t cost) {
  if (bytes_.used() >=
      bytes_.limit() / 4 * (message_bytes <= kSmallBytes ? 4 : 3)) {
    return Unavailable(
        "the server has {} of requests and replies under way; try again "
        "shortly",
        FormatBytes(static_cast<double>(bytes_.used())));
  }
  Lease share(bytes_);
  share.Set(cost);
  return share;
}

absl::StatusOr<Lease> Traffic::AdmitRequest(size_t bytes) {
  constexpr uint64_t kCallBytes = 8 << 10;
  return Admit(bytes, kCallBytes + 4 * bytes);
}

absl::StatusOr<Lease> Traffic::OpenStream() {
  Lease slot(streams_);
  if (slot.Grow(1).ok()) return slot;
  return ResourceExhausted(
      "the server has its limit of {} streams open; close some, or raise "
      "--max-streams",
      FormatCount(streams_.limit()));
}

absl::StatusOr<Lease> Traffic::StartLongDownload() {
  Lease slot(long_downloads_);
  if (slot.Grow(1).ok()) return slot;
  return Unavailable("the server has {} downloads under way; try again shortly",
                     kMaxLongDownloads);
}

}  // namespace sketchd
