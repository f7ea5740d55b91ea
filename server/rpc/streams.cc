#include "server/rpc/streams.h"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "proto/wire/grpc_bytes.h"
#include "proto/wire/limits.h"
#include "server/api/batch_runner.h"

namespace sketchd {
namespace {

using wire::Parse;
using wire::Serialize;
using wire::ToGrpc;

class BatchStream final : public BidiStream {
 public:
  BatchStream(Api& api, const Caller& caller)
      : api_(api),
        caller_(caller),
        in_order_(std::make_shared<BatchRunner>(api, caller)) {
    Advance(std::unique_lock(mutex_));
  }

  void OnReadDone(bool ok) override {
    if (ok) Run();
    std::unique_lock lock(mutex_);
    if (!ok && !end_) end_ = absl::OkStatus();
    reading_ = false;
    Advance(std::move(lock));
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    writing_ = false;
    if (!ok && !end_) end_ = absl::CancelledError();
    abandoned_ |= !ok;
    Advance(std::move(lock));
  }

  void OnDone() override {
    // The thread that asked for the finish may still hold the mutex.
    mutex_.lock();
    mutex_.unlock();
    delete this;
  }

 private:
  // Past these, the client is slowed down and nothing more is buffered.
  static constexpr size_t kMaxBatchesAhead = 256;
  static constexpr size_t kMaxBytesAhead = size_t{4} << 20;

  struct Exchange {
    v1::BatchRequest request;
    v1::BatchResponse response;
    size_t bytes = 0;
    std::optional<absl::Status> status;
  };
  using Exchanges = std::list<Exchange>;

  void Run() {
    Exchanges fresh(1);
    Exchange& exchange = fresh.front();
    exchange.bytes = incoming_.Length();
    absl::Status parsed = api_.Authenticate(caller_);
    if (parsed.ok()) parsed = Parse(incoming_, exchange.request);
    {
      const std::lock_guard lock(mutex_);
      bytes_ahead_ += exchange.bytes;
      exchanges_.splice(exchanges_.end(), fresh);
    }
    const auto done = [this, &exchange](const absl::Status& status) {
      std::unique_lock lock(mutex_);
      exchange.status = status;
      if (!status.ok() && !end_) end_ = status;
      Advance(std::move(lock));
    };
    if (!parsed.ok()) {
      done(parsed);
    } else if (exchange.request.tag() != 0) {
      api_.Call(caller_, exchange.request, exchange.response, done);
    } else {
      in_order_->Push(exchange.request, exchange.response, done);
    }
  }

  // The oldest that is finished, and is either tagged or next in the order.
  Exchanges::iterator NextToAnswer() {
    bool order_is_blocked = false;
    return std::ranges::find_if(exchanges_, [&](const Exchange& exchange) {
      if (exchange.request.tag() != 0) return exchange.status.has_value();
      return !std::exchange(order_is_blocked, true) && exchange.status;
    });
  }

  // Starts whatever the state allows. gRPC never reacts from inside these
  // calls, so they are safe under the lock.
  void Advance(std::unique_lock<std::mutex> /*lock*/) {
    while (!writing_) {
      const auto next = NextToAnswer();
      if (next == exchanges_.end()) break;
      if (next->status->ok() && !abandoned_) {
        writing_ = true;
        outgoing_ = Serialize(next->response);
        StartWrite(&outgoing_);
      }
      bytes_ahead_ -= next->bytes;
      exchanges_.erase(next);
    }
    if (reading_) return;
    if (!end_ && exchanges_.size() < kMaxBatchesAhead &&
        bytes_ahead_ < kMaxBytesAhead) {
      reading_ = true;
      StartRead(&incoming_);
    } else if (end_ && !writing_ && exchanges_.empty()) {
      Finish(ToGrpc(*end_));
    }
  }

  Api& api_;
  const Caller caller_;
  const std::shared_ptr<BatchRunner> in_order_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;

  std::mutex mutex_;
  Exchanges exchanges_;  // Read and not yet answered, oldest first.
  size_t bytes_ahead_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool abandoned_ = false;           // The client can no longer be written to.
  std::optional<absl::Status> end_;  // Set once nothing more will be read.
};

template <class Request, class Response>
class Download final : public DownStream {
 public:
  Download(Api& api, const Caller& caller, const grpc::ByteBuffer& request)
      : download_{api.NewReservation()} {
    if (const absl::Status parsed = Parse(request, request_); !parsed.ok()) {
      Finish(ToGrpc(parsed));
      return;
    }
    api.Download(caller, request_, download_,
                 [this](const absl::Status& status) {
                   status.ok() ? SendChunk() : Finish(ToGrpc(status));
                 });
  }

  void OnWriteDone(bool ok) override {
    ok ? SendChunk() : Finish(grpc::Status::CANCELLED);
  }
  void OnDone() override { delete this; }

 private:
  void SendChunk() {
    if (sent_ == download_.bytes.size()) return Finish(grpc::Status::OK);
    Response response;
    response.set_chunk(download_.bytes.substr(sent_, wire::kChunkBytes));
    sent_ += response.chunk().size();
    outgoing_ = Serialize(response);
    StartWrite(&outgoing_);
  }

  Request request_;
  Transfer download_;
  size_t sent_ = 0;
  grpc::ByteBuffer outgoing_;
};

template <class Request, class Response, class State>
class Upload final : public UpStream {
 public:
  Upload(Api& api, const Caller& caller, grpc::ByteBuffer& outgoing)
      : api_(api),
        caller_(caller),
        upload_{api.NewReservation()},
        outgoing_(outgoing) {
    StartRead(&incoming_);
  }

  void OnReadDone(bool ok) override {
    const absl::Status status =
        ok ? Parse(incoming_, request_)
           : InvalidArgument("the upload ended without a commit");
    if (!status.ok()) return Finish(ToGrpc(status));
    api_.Receive(caller_, request_, upload_,
                 [this](const absl::Status& received) {
                   if (!received.ok()) return Finish(ToGrpc(received));
                   request_.has_commit() ? Commit() : StartRead(&incoming_);
                 });
  }

  void OnDone() override { delete this; }

 private:
  void Commit() {
    api_.Commit(caller_, request_.commit(), std::move(upload_), response_,
                [this](const absl::Status& status) {
                  outgoing_ = Serialize(response_);
                  Finish(ToGrpc(status));
                });
  }

  Api& api_;
  const Caller caller_;
  State upload_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer& outgoing_;
  Request request_;
  Response response_;
};

}  // namespace

BidiStream* ServeBatchStream(Api& api, const Caller& caller) {
  return new BatchStream(api, caller);
}

DownStream* ServeExport(Api& api, const Caller& caller,
                        const grpc::ByteBuffer& request) {
  return new Download<v1::ExportRequest, v1::ExportResponse>(api, caller,
                                                             request);
}

DownStream* ServePull(Api& api, const Caller& caller,
                      const grpc::ByteBuffer& request) {
  return new Download<v1::PullRequest, v1::PullResponse>(api, caller, request);
}

UpStream* ServeImport(Api& api, const Caller& caller,
                      grpc::ByteBuffer& response) {
  return new Upload<v1::ImportRequest, v1::ImportResponse, Transfer>(
      api, caller, response);
}

UpStream* ServeLoad(Api& api, const Caller& caller,
                    grpc::ByteBuffer& response) {
  return new Upload<v1::LoadRequest, v1::LoadResponse, FeedUpload>(api, caller,
                                                                   response);
}

}  // namespace sketchd
