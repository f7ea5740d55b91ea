#ifndef SKETCHD_SERVER_NET_LISTENER_H_
#define SKETCHD_SERVER_NET_LISTENER_H_

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "core/base/status.h"

namespace sketchd {

// Accepts TCP connections up to a limit. gRPC's own listener has none, and
// stops for good once the process runs out of descriptors, as would the log.
class Listener {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using Handler = std::function<void(Socket)>;

  // Takes every address that `host` has. Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(
      boost::asio::io_context& events, std::string host, int port);

  // Until now, connections are refused. Past `max_connections` in the whole
  // process, give or take the few files that come and go, they are closed at
  // once.
  absl::Status Start(size_t max_connections, Handler handler);

  // On the thread that runs its events.
  void Stop() {
    for (Acceptor& acceptor : acceptors_) acceptor.close();
  }

  // Raises the limit on open files as far as it goes. Returns that, less some
  // for the data files.
  static size_t Descriptors();

  // A connection that has limits of its own holds one, so that it counts
  // against no listener's.
  struct Exemption {
    Exemption() { ++exempt_; }
    Exemption(const Exemption&) = delete;
    ~Exemption() { --exempt_; }
  };

  int port() const { return port_; }

 private:
  using Acceptor = boost::asio::ip::tcp::acceptor;

  void Accept(Acceptor& acceptor);
  void Warn(std::string_view problem);

  std::list<Acceptor> acceptors_;
  int port_ = 0;
  Handler handler_;
  const size_t descriptors_ = Descriptors();
  size_t descriptor_limit_ = 0;
  // Descriptors are the process's, so this is too.
  static inline std::atomic<size_t> exempt_ = 0;
  std::chrono::steady_clock::time_point next_warning_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_NET_LISTENER_H_
