#ifndef SKETCHD_SERVER_JETSTREAM_LINK_H_
#define SKETCHD_SERVER_JETSTREAM_LINK_H_

#include <nats/nats.h>

#include <chrono>
#include <memory>
#include <mutex>

#include "server/jetstream/nats.h"

namespace sketchd::jetstream {

// Keeps a connection to NATS. nats.c reconnects by itself, but gives up after
// some errors from a server and can hang while it tries, so a connection that
// stays down is replaced. Thread-safe.
class Link {
 public:
  static constexpr Duration kPatience{2'000};  // For each answer.

  struct Session {
    std::shared_ptr<natsConnection> connection;
    std::shared_ptr<jsCtx> context;

    bool is_up() const {
      return natsConnection_Status(connection.get()) ==
             NATS_CONN_STATUS_CONNECTED;
    }
  };

  static absl::StatusOr<Session> Open(const NatsOptions& options);

  Link(NatsOptions options, Session first)
      : options_(std::move(options)), session_(std::move(first)) {}

  // The subscriptions of one that is replaced fail.
  Session Current();

 private:
  using Clock = std::chrono::steady_clock;

  const NatsOptions options_;
  std::mutex mutex_;
  Session session_;
  Clock::time_point replace_at_ = Clock::time_point::max();
};

}  // namespace sketchd::jetstream

#endif  // SKETCHD_SERVER_JETSTREAM_LINK_H_
