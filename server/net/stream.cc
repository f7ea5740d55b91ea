#include "server/net/stream.h"

#include <boost/asio/ssl/stream.hpp>
#include <utility>

namespace sketchd {

class Stream::Encrypted : public boost::asio::ssl::stream<Listener::Socket&> {
 public:
  using stream::stream;
};

Stream::Stream(Listener::Socket socket, boost::asio::ssl::context* tls)
    : socket_(std::move(socket)),
      tls_(tls ? std::make_unique<Encrypted>(socket_, *tls) : nullptr) {}

Stream::~Stream() = default;

void Stream::Handshake(Then then) {
  if (!tls_) return then({}, 0);
  tls_->async_handshake(
      Encrypted::server,
      [then = std::move(then)](boost::system::error_code error) mutable {
        then(error, 0);
      });
}

void Stream::ReadSome(boost::asio::mutable_buffer buffer, Then then) {
  tls_ ? tls_->async_read_some(buffer, std::move(then))
       : socket_.async_read_some(buffer, std::move(then));
}

void Stream::WriteSome(const Buffers& buffers, Then then) {
  tls_ ? tls_->async_write_some(buffers, std::move(then))
       : socket_.async_write_some(buffers, std::move(then));
}

void Stream::Close() {
  boost::system::error_code ignored;
  socket_.close(ignored);
}

}  // namespace sketchd
