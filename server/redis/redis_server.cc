#include "server/redis/redis_server.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <list>
#include <thread>
#include <utility>

#include "server/redis/connection.h"

namespace sketchd::redis {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// One thread and its connections.
class Loop {
 public:
  Loop(Door& door, asio::ssl::context* tls) : door_(door), tls_(tls) {
    Tick();
    thread_ = std::jthread([this] { events_.run(); });
  }

  ~Loop() {
    asio::post(events_, [this] {
      is_stopping_ = true;
      timer_.cancel();
      for (Connection& connection : connections_) connection.Close();
    });
  }

  void Adopt(int descriptor) {
    asio::post(events_, [this, descriptor] {
      // The family matters only to calls that are not made here.
      Listener::Socket socket(events_, asio::ip::tcp::v6(), descriptor);
      error_code ignored;
      socket.set_option(Listener::Socket::keep_alive(true), ignored);
      const auto connection = connections_.emplace(
          connections_.end(), events_, std::move(socket), tls_, door_);
      // The guard keeps the thread running while a command is with the service.
      connection->Serve()(
          [this, connection,
           guard = asio::make_work_guard(events_)](const absl::Status&) {
            asio::post(events_,
                       [this, connection] { connections_.erase(connection); });
          });
    });
  }

 private:
  void Tick() {
    timer_.expires_after(std::chrono::seconds(5));
    timer_.async_wait([this](error_code /*cancelled*/) {
      if (is_stopping_) return;
      for (Connection& connection : connections_) connection.CloseIfOverdue();
      door_.stash.DropAbandonedDumps();
      Tick();
    });
  }

  Door& door_;
  asio::ssl::context* const tls_;
  asio::io_context events_{1};
  asio::steady_timer timer_{events_};
  std::list<Connection> connections_;
  bool is_stopping_ = false;
  std::jthread thread_;
};

class LoopServer final : public Server {
 public:
  LoopServer(Service& service, Traffic& traffic,
             std::shared_ptr<asio::ssl::context> tls)
      : door_{service, traffic}, tls_(std::move(tls)) {
    // The other cores are for the log and the workers.
    const size_t count = std::max(1U, std::thread::hardware_concurrency() / 2);
    while (loops_.size() < count) loops_.emplace_back(door_, tls_.get());
  }

  void Adopt(int descriptor) override {
    loops_[adopted_++ % loops_.size()].Adopt(descriptor);
  }

 private:
  Door door_;
  const std::shared_ptr<asio::ssl::context> tls_;
  std::deque<Loop> loops_;
  size_t adopted_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    Service& service, Traffic& traffic, const std::optional<Tls>& tls) {
  std::shared_ptr<asio::ssl::context> context;
  if (tls) {
    SKETCHD_ASSIGN_OR_RETURN(context, ContextFor(*tls));
  }
  return std::make_unique<LoopServer>(service, traffic, std::move(context));
}

}  // namespace sketchd::redis
