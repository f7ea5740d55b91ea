#ifndef SKETCHD_SERVER_SERVICE_TRAFFIC_H_
#define SKETCHD_SERVER_SERVICE_TRAFFIC_H_

#include <memory>

#include "server/store/memory_budget.h"

namespace sketchd {

// Bounds the requests and replies that are under way, however many clients
// there are and however slowly they read. Thread-safe, and owned by a
// shared_ptr.
//
// At half of the limit, streams stop reading ahead, which slows their clients.
// At three quarters large messages are UNAVAILABLE, and at the limit all are.
class Traffic : public std::enable_shared_from_this<Traffic> {
 public:
  static constexpr size_t kSmallBytes = 128 << 10;

  Traffic(uint64_t max_bytes, uint64_t max_streams)
      : bytes_(max_bytes), streams_(max_streams) {}

  uint64_t limit() const { return bytes_.limit(); }
  // Whether buffers may be kept for later.
  bool is_light() const { return bytes_.used() < bytes_.limit() / 4; }
  bool crowded() const { return bytes_.used() > bytes_.limit() / 2; }

  // Room for a request, with its parsed form and its command.
  absl::StatusOr<Lease> AdmitRequest(size_t bytes);
  absl::StatusOr<Lease> AdmitReply(size_t bytes) { return Admit(bytes, bytes); }
  // For a connection's buffers, which count whether there is room or not.
  Lease NewLease() { return Lease(bytes_); }

  absl::StatusOr<Lease> OpenStream();
  // For a download that has to wait for its client, and so takes up a worker.
  absl::StatusOr<Lease> StartLongDownload();

 private:
  static constexpr uint64_t kMaxLongDownloads = 64;

  absl::StatusOr<Lease> Admit(size_t message_bytes, uint64_t cost);

  MemoryBudget bytes_;
  // These two count calls.
  MemoryBudget streams_;
  MemoryBudget long_downloads_{kMaxLongDownloads};
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_TRAFFIC_H_
