#include "server/redis/outbox.h"

namespace sketchd::redis {
namespace {

void Empty(std::string& buffer) {
  constexpr size_t kMostKept = 16 << 10;
  buffer.clear();
  if (buffer.capacity() > kMostKept) buffer.shrink_to_fit();
}

}  // namespace

void Outbox::Send(std::string& bytes) {
  if (bytes.empty()) return;
  if (sending_.empty()) {
    sending_.swap(bytes);
    SendRest();
  } else {
    queued_ += bytes;
    Empty(bytes);
  }
  CountMemory();
}

Task Outbox::AwaitSent() {
  if (sending_.empty()) co_return absl::OkStatus();
  co_return co_await Until([&](Done done) { when_sent_ = std::move(done); });
}

void Outbox::SendRest() {
  stream_.WriteSome({boost::asio::buffer(sending_) + sent_},
                    [this](boost::system::error_code error, size_t bytes) {
                      bytes_sent_ += bytes;
                      if (!error && (sent_ += bytes) < sending_.size())
                        return SendRest();
                      sent_ = 0;
                      Empty(sending_);
                      if (!queued_.empty()) sending_.swap(queued_);
                      CountMemory();
                      if (!sending_.empty()) return SendRest();
                      if (when_sent_)
                        std::exchange(when_sent_, nullptr)(absl::OkStatus());
                    });
}

}  // namespace sketchd::redis
