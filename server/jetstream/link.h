#ifndef SKETCHD_SERVER_JETSTREAM_LINK_H_
#define SKETCHD_SERVER_JETSTREAM_LINK_H_

#include <nats/nats.h>

#include <chrono>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>

#include "server/jetstream/nats.h"

namespace sketchd::jetstream {

// Keeps a connection to NATS. nats.c reconnects by itself, but gives up after
// some errors from a server and can hang while it tries, so a connection that
// stays down is replaced. Thread-safe.
class Link : public std::enable_shared_from_this<Link> {
 public:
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

  ~Link();

  // The subscriptions of one that is replaced fail.
  Session Current();

  Subscription Own(const Session& session, natsSubscription* subscription);

 private:
  using Clock = std::chrono::steady_clock;

  // With `mutex_` held.
  void InBackground(std::function<void()> work);

  const NatsOptions options_;
  std::mutex mutex_;
  Session session_;
  Clock::time_point replace_at_ = Clock::time_point::max();
  std::list<std::future<void>> background_;
};

}  // namespace sketchd::jetstream

#endif  // SKETCHD_SERVER_JETSTREAM_LINK_H_
