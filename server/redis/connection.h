#ifndef SKETCHD_SERVER_REDIS_CONNECTION_H_
#define SKETCHD_SERVER_REDIS_CONNECTION_H_

#include <chrono>
#include <vector>

#include "server/redis/outbox.h"
#include "server/redis/session.h"

namespace sketchd::redis {

// A Session on a socket. Use it on the thread that runs its events.
class Connection {
 public:
  // `tls` may be null.
  Connection(boost::asio::io_context& events, Listener::Socket socket,
             boost::asio::ssl::context* tls, Door& door);

  // Reads, runs a round and starts to send its replies, until the connection
  // ends.
  Task Serve();

  void Close() { stream_.Close(); }
  // Call it now and then. It closes one that is slow to shake hands, to give
  // its token or to go away, or that sits on memory which others need.
  void CloseIfOverdue();

 private:
  using Clock = std::chrono::steady_clock;

  std::string_view input() const {
    return {buffer_.data() + first_unread_, filled_ - first_unread_};
  }

  // Refuses the session if the traffic has none.
  bool MakeRoom();
  void Read(Done done);
  void SendReplies();
  void CountMemory();
  Task Drain();

  boost::asio::io_context& events_;
  Door& door_;
  Stream stream_;
  Outbox outbox_;
  Session session_;
  Lease memory_;
  Clock::time_point deadline_;
  // How many bytes the client had moved when that was last seen to change.
  size_t bytes_moved_ = 0;
  Clock::time_point moved_at_;

  std::vector<char> buffer_;
  size_t first_unread_ = 0;
  size_t filled_ = 0;
  size_t bytes_read_ = 0;
  Done when_read_;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_CONNECTION_H_
