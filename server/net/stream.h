#ifndef SKETCHD_SERVER_NET_STREAM_H_
#define SKETCHD_SERVER_NET_STREAM_H_

#include <functional>
#include <memory>

#include "core/base/small_vector.h"
#include "server/net/listener.h"
#include "server/net/tls.h"

namespace sketchd {

// A socket with or without TLS. One read and one write may be under way at
// once. Use it on the thread that runs its events.
class Stream {
 public:
  using Buffers = SmallVector<boost::asio::const_buffer>;
  // Gets the number of bytes that were moved.
  using Then = std::move_only_function<void(boost::system::error_code, size_t)>;

  // `tls` may be null.
  Stream(Listener::Socket socket, boost::asio::ssl::context* tls);
  ~Stream();

  Listener::Socket& socket() { return socket_; }

  void Handshake(Then then);
  void ReadSome(boost::asio::mutable_buffer buffer, Then then);
  void WriteSome(const Buffers& buffers, Then then);
  // What is under way then ends with an error.
  void Close();

 private:
  class Encrypted;

  Listener::Socket socket_;
  std::unique_ptr<Encrypted> tls_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_NET_STREAM_H_
