#include "server/net/listener.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <set>
#include <utility>

namespace sketchd {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;

}  // namespace

size_t Listener::Descriptors() {
  constexpr rlim_t kForFiles = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min(limit.rlim_cur, kForFiles);
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(
    boost::asio::io_context& events, std::string host, int port) {
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  auto listener = std::make_unique<Listener>();
  listener->port_ = port;
  error_code error;
  std::set<boost::asio::ip::address> addresses;
  for (const auto& found :
       tcp::resolver(events).resolve(host, "0", tcp::resolver::passive, error))
    addresses.insert(found.endpoint().address());
  for (const auto& address : addresses) {
    const tcp::endpoint endpoint(address, listener->port_);
    Acceptor acceptor(events);
    if (acceptor.open(endpoint.protocol(), error)) continue;
    acceptor.set_option(Acceptor::reuse_address(true));
    if (address.is_v6()) acceptor.set_option(boost::asio::ip::v6_only(false));
    // A name may also stand for an address that this machine does not have.
    if (acceptor.bind(endpoint, error) == boost::asio::error::address_in_use)
      return Unavailable("{}", error.message());
    if (error) continue;
    listener->port_ = acceptor.local_endpoint().port();
    listener->acceptors_.push_back(std::move(acceptor));
  }
  if (listener->acceptors_.empty()) return Unavailable("{}", error.message());
  return listener;
}

// A new descriptor has the lowest free number, so its number says how many are
// open, whoever closes the others.
absl::Status Listener::Start(size_t max_connections, Handler handler) {
  handler_ = std::move(handler);
  const int first_free = dup(acceptors_.front().native_handle());
  close(first_free);
  descriptor_limit_ = first_free + max_connections;
  for (Acceptor& acceptor : acceptors_) {
    error_code error;
    if (acceptor.listen(Acceptor::max_listen_connections, error))
      return Unavailable("{}", error.message());
    Accept(acceptor);
  }
  return absl::OkStatus();
}

void Listener::Accept(Acceptor& acceptor) {
  acceptor.async_accept([this, &acceptor](error_code error, Socket socket) {
    if (error == boost::asio::error::operation_aborted || !acceptor.is_open())
      return;
    if (error) {
      Warn(error.message());
      const auto pause = std::make_shared<boost::asio::steady_timer>(
          acceptor.get_executor(), std::chrono::milliseconds(100));
      return pause->async_wait(
          [this, &acceptor, pause](error_code) { Accept(acceptor); });
    }
    if (std::cmp_greater_equal(
            socket.native_handle(),
            std::min(descriptor_limit_ + exempt_, descriptors_))) {
      Warn(
          "there are too many; raise --max-connections, or the limit on open "
          "files");
    } else if (!socket.set_option(tcp::no_delay(true), error) &&
               !socket.native_non_blocking(true, error)) {
      handler_(std::move(socket));
    }
    Accept(acceptor);
  });
}

void Listener::Warn(std::string_view problem) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_warning_) return;
  next_warning_ = now + std::chrono::minutes(1);
  spdlog::warn("refusing connections: {}", problem);
}

}  // namespace sketchd
