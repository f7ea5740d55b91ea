#include "server/redis/connection.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <utility>

namespace sketchd::redis {
namespace {

constexpr size_t kFirstReadBytes = 1 << 10;
// The buffer grows to this while reads fill it, and further only for a command
// that is longer.
constexpr size_t kEnoughReadBytes = 64 << 10;
// More than this would hold up the thread's other connections.
constexpr size_t kLargeBytes = 512 << 10;
constexpr size_t kMostBytesKept = 2 << 20;
constexpr std::chrono::seconds kPatience{30};

absl::Status StatusOf(boost::system::error_code error) {
  return error ? absl::CancelledError() : absl::OkStatus();
}

// NOLINTBEGIN(readability-identifier-naming): the language's names.
// `co_await OnThreadOf(events)` goes on there.
struct OnThreadOf {
  bool await_ready() const {
    return events.get_executor().running_in_this_thread();
  }
  void await_suspend(std::coroutine_handle<> waiter) const {
    boost::asio::post(events, [waiter] { waiter.resume(); });
  }
  void await_resume() const {}

  boost::asio::io_context& events;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

Connection::Connection(boost::asio::io_context& events, Listener::Socket socket,
                       boost::asio::ssl::context* tls, Door& door)
    : events_(events),
      door_(door),
      stream_(std::move(socket), tls),
      outbox_(stream_, door.traffic.NewLease()),
      session_(door),
      memory_(door.traffic.NewLease()),
      deadline_(Clock::now() + kPatience),
      moved_at_(Clock::now()) {}

Task Connection::Serve() {
  absl::Status status = co_await Until([&](Done done) {
    stream_.Handshake([done = std::move(done)](boost::system::error_code error,
                                               size_t /*bytes*/) mutable {
      done(StatusOf(error));
    });
  });
  while (status.ok() && session_.is_open() && stream_.socket().is_open()) {
    if (input().size() > kLargeBytes)
      co_await OnWorker(door_.service.workers());
    first_unread_ += session_.Take(input());
    const bool has_round = session_.has_round();
    if (has_round) (co_await session_.Run()).IgnoreError();
    co_await OnThreadOf(events_);
    if (has_round) SendReplies();
    // A client may send a whole pipeline before it reads, so only one that lets
    // too much pile up is made to wait.
    if (outbox_.unsent() >= wire::kMaxBytesAhead ||
        (outbox_.is_behind() && door_.traffic.crowded()))
      (co_await outbox_.AwaitSent()).IgnoreError();
    if (session_.is_open() && (!has_round || input().empty()) && MakeRoom())
      status = co_await Until([&](Done done) { Read(std::move(done)); });
  }
  deadline_ = Clock::now() + kPatience;
  (co_await outbox_.AwaitSent()).IgnoreError();
  SKETCHD_CO_RETURN_IF_ERROR(status);
  co_return co_await Drain();
}

void Connection::CloseIfOverdue() {
  const Clock::time_point now = Clock::now();
  const size_t moved = bytes_read_ + outbox_.bytes_sent();
  const bool waits_for_client = when_read_ || outbox_.is_awaited();
  if (std::exchange(bytes_moved_, moved) != moved || !waits_for_client)
    moved_at_ = now;
  // An idle client that only has spare buffers keeps its connection.
  const bool is_stalled =
      now > moved_at_ + kPatience && door_.traffic.crowded() &&
      input().size() + session_.queued_bytes() + outbox_.unsent() >
          kEnoughReadBytes;
  if (is_stalled || now > deadline_) Close();
}

bool Connection::MakeRoom() {
  if (deadline_ != Clock::time_point::max() && session_.is_known())
    deadline_ = Clock::time_point::max();
  const bool was_filled = filled_ == buffer_.size();
  if (first_unread_ > 0)
    filled_ = std::ranges::copy(input(), buffer_.begin()).out - buffer_.begin();
  first_unread_ = 0;
  if (filled_ == 0 &&
      (memory_.bytes() > kMostBytesKept || !door_.traffic.is_light())) {
    session_.Shrink();
    buffer_ = std::vector<char>(kFirstReadBytes);
  } else if (filled_ == buffer_.size() ||
             (was_filled && buffer_.size() < kEnoughReadBytes)) {
    if (const auto room = door_.traffic.AdmitRequest(2 * buffer_.size());
        !room.ok()) {
      session_.Refuse(room.status());
      SendReplies();
      return false;
    }
    buffer_.resize(std::max(2 * buffer_.size(), kFirstReadBytes));
  }
  CountMemory();
  return true;
}

void Connection::Read(Done done) {
  when_read_ = std::move(done);
  stream_.ReadSome(boost::asio::buffer(buffer_) + filled_,
                   [this](boost::system::error_code error, size_t bytes) {
                     filled_ += bytes;
                     bytes_read_ += bytes;
                     std::exchange(when_read_, nullptr)(StatusOf(error));
                   });
}

void Connection::SendReplies() {
  session_.WriteReplies();
  outbox_.Send(session_.replies());
  CountMemory();
}

void Connection::CountMemory() {
  memory_.Set(buffer_.size() + session_.bytes());
}

// Closing with bytes unread would reset the connection, and take the last reply
// with it.
Task Connection::Drain() {
  boost::system::error_code ignored;
  stream_.socket().shutdown(Listener::Socket::shutdown_send, ignored);
  session_.Shrink();
  buffer_ = std::vector<char>(4 * kFirstReadBytes);
  CountMemory();
  while (true) {
    filled_ = 0;
    SKETCHD_CO_RETURN_IF_ERROR(
        co_await Until([&](Done done) { Read(std::move(done)); }));
  }
}

}  // namespace sketchd::redis
