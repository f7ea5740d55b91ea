#ifndef SKETCHD_SERVER_REDIS_OUTBOX_H_
#define SKETCHD_SERVER_REDIS_OUTBOX_H_

#include <string>
#include <utility>

#include "server/net/stream.h"
#include "server/service/task.h"
#include "server/store/memory_budget.h"

namespace sketchd::redis {

// Sends bytes in order, while its owner goes on reading. Once the client has
// gone it drops them, so that commands which have arrived still run. It must
// not be destroyed while some are unsent.
class Outbox {
 public:
  Outbox(Stream& stream, Lease memory)
      : stream_(stream), memory_(std::move(memory)) {}

  // Leaves `bytes` empty.
  void Send(std::string& bytes);
  Task AwaitSent();

  size_t unsent() const { return sending_.size() - sent_ + queued_.size(); }
  size_t bytes_sent() const { return bytes_sent_; }
  bool is_awaited() const { return when_sent_ != nullptr; }
  // Whether the last bytes had to wait for earlier ones.
  bool is_behind() const { return !queued_.empty(); }

 private:
  void SendRest();
  void CountMemory() { memory_.Set(sending_.capacity() + queued_.capacity()); }

  Stream& stream_;
  Lease memory_;
  std::string sending_;
  size_t sent_ = 0;
  std::string queued_;
  size_t bytes_sent_ = 0;
  Done when_sent_;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_OUTBOX_H_
