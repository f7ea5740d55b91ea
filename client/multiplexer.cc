#include "client/multiplexer.h"

#include <utility>

#include "proto/wire/grpc_bytes.h"
#include "proto/wire/limits.h"

namespace sketchd::client {
namespace {

// Large enough to share a message's cost. Any larger, and client and server
// would take turns on one big message instead of working at the same time.
constexpr size_t kBatchBytes = 30'000;

bool MayShareABatch(const v1::Operation& a, const v1::Operation& b) {
  if (a.has_add()) return b.has_add() && a.add().name() == b.add().name();
  if (a.has_remove())
    return b.has_remove() && a.remove().name() == b.remove().name();
  return a.has_query() && b.has_query() &&
         std::ranges::equal(a.query().names(), b.query().names());
}

absl::Status StatusOf(const v1::OperationResult& result) {
  return {static_cast<absl::StatusCode>(result.failure().code()),
          result.failure().message()};
}

}  // namespace

void Multiplexer::Send(Exchange& exchange, Time deadline,
                       Callback<absl::Status> done) {
  Lock lock(mutex_);
  waiting_.push_back({&exchange, deadline, std::move(done)});
  WatchDeadline(deadline);
  if (!stream_) Open();
  Flush(std::move(lock));
}

void Multiplexer::Close() {
  Lock lock(mutex_);
  alarm_.reset();
  if (stream_) stream_->context.TryCancel();
  stream_ended_.wait(lock, [&] { return !stream_; });
}

void Multiplexer::Open() {
  stream_ = std::make_shared<Stream>();
  stream_->call =
      stub_.PrepareCall(&stream_->context,
                        "/sketchd.v1.SketchService/BatchStream", loop_.queue());
  stream_->call->StartCall(OnWritten(stream_));
  Read(stream_);
}

void Multiplexer::Flush(Lock lock) {
  if (!stream_ || stream_->writing || delivering_ || waiting_.empty()) return;
  const StreamPtr stream = stream_;
  stream->writing = true;
  const grpc::ByteBuffer batch = TakeBatch();
  lock.unlock();
  stream->call->Write(batch, OnWritten(stream));
}

grpc::ByteBuffer Multiplexer::TakeBatch() {
  v1::BatchRequest request;
  request.set_tag(++last_tag_);
  auto& operations = *request.mutable_operations();
  std::vector<Entry>& entries = sent_[last_tag_];
  size_t bytes = 0;
  do {
    v1::Operation& operation = waiting_.front().exchange->operation;
    bytes += operation.ByteSizeLong();
    operations.UnsafeArenaAddAllocated(&operation);  // Lent, to save a copy.
    entries.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  } while (!waiting_.empty() && bytes < kBatchBytes &&
           MayShareABatch(operations[0], waiting_.front().exchange->operation));

  grpc::ByteBuffer batch = wire::Serialize(request);
  operations.UnsafeArenaExtractSubrange(0, operations.size(), nullptr);
  return batch;
}

// After a failed write the read fails too, and that ends the stream.
void* Multiplexer::OnWritten(const StreamPtr& stream) {
  return EventLoop::Tag([this, stream](bool ok) {
    Lock lock(mutex_);
    stream->writing = !ok;
    Flush(std::move(lock));
  });
}

void Multiplexer::Read(const StreamPtr& stream) {
  stream->call->Read(&stream->incoming, EventLoop::Tag([this, stream](bool ok) {
    v1::BatchResponse response;
    if (ok && wire::Parse(stream->incoming, response).ok()) {
      Deliver(response);
      return Read(stream);
    }
    if (ok) stream->context.TryCancel();
    stream->call->Finish(&stream->status, EventLoop::Tag([this, stream](bool) {
      FailAll(stream->status.ok() ? Unavailable("the server ended the stream")
                                  : wire::FromGrpc(stream->status));
    }));
  }));
}

// Holds writes back meanwhile, so that calls made by the callbacks go together.
void Multiplexer::Deliver(v1::BatchResponse& response) {
  Lock lock(mutex_);
  auto node = sent_.extract(response.tag());
  delivering_ = true;
  lock.unlock();
  for (int i = 0; node && i < std::ssize(node.mapped()); ++i) {
    Entry& entry = node.mapped()[i];
    if (!entry.done) continue;
    entry.exchange->result = std::move(response.mutable_results()->at(i));
    entry.done(StatusOf(entry.exchange->result));
  }
  lock.lock();
  delivering_ = false;
  Flush(std::move(lock));
}

void Multiplexer::ForEachEntry(auto visit) {
  std::ranges::for_each(waiting_, visit);
  for (auto& [tag, entries] : sent_) {
    for (Entry& entry : entries) {
      if (entry.done) visit(entry);
    }
  }
}

void Multiplexer::FailAll(const absl::Status& status) {
  std::vector<Callback<absl::Status>> failed;
  {
    const Lock lock(mutex_);
    ForEachEntry(
        [&](Entry& entry) { failed.push_back(std::move(entry.done)); });
    waiting_.clear();
    sent_.clear();
    stream_.reset();
    stream_ended_.notify_all();
  }
  for (auto& done : failed) done(status);
}

// One alarm serves all, set for the earliest deadline. It is not moved when
// that operation ends, so most operations never touch it.
void Multiplexer::WatchDeadline(Time deadline) {
  if (deadline >= alarm_time_) return;
  alarm_time_ = deadline;
  alarm_ = std::make_unique<grpc::Alarm>();
  alarm_->Set(loop_.queue(), deadline, EventLoop::Tag([this](bool rang) {
                if (rang) ExpireOverdue();
              }));
}

void Multiplexer::ExpireOverdue() {
  std::vector<Callback<absl::Status>> overdue;
  {
    const Lock lock(mutex_);
    const Time now = Now();
    Time next = alarm_time_ = Time::max();
    ForEachEntry([&](Entry& entry) {
      if (entry.deadline <= now) {
        overdue.push_back(std::exchange(entry.done, nullptr));
      } else {
        next = std::min(next, entry.deadline);
      }
    });
    std::erase_if(waiting_, [](const Entry& entry) { return !entry.done; });
    WatchDeadline(next);
  }
  for (auto& done : overdue)
    done(absl::DeadlineExceededError("Deadline Exceeded"));
}

}  // namespace sketchd::client
