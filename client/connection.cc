#include "client/connection.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <utility>

#include "client/channel.h"
#include "client/event_loop.h"
#include "client/multiplexer.h"
#include "client/request_ids.h"
#include "proto/wire/grpc_bytes.h"
#include "proto/wire/limits.h"
#include "sketchd/v1/admin_service.grpc.pb.h"
#include "sketchd/v1/blocklist_service.grpc.pb.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"

namespace sketchd::client {
namespace {

using google::protobuf::Message;
using wire::FromGrpc;
using wire::Parse;
using wire::Serialize;

// Capped so that Timeout::max() means "no limit" and does not overflow.
Time DeadlineIn(Timeout timeout) {
  return Now() + std::min<Timeout>(timeout, std::chrono::years(10));
}

// The path of the unary method that takes `request`, or "" if there is none.
const std::string& MethodFor(const Message& request) {
  static const auto& methods = *new auto([] {
    std::unordered_map<const google::protobuf::Descriptor*, std::string> paths;
    paths[nullptr] = "";
    for (const auto* service :
         {v1::AddRequest::descriptor()->file()->service(0),
          v1::CheckRequest::descriptor()->file()->service(0),
          v1::SnapshotRequest::descriptor()->file()->service(0)}) {
      for (int i = 0; i < service->method_count(); ++i) {
        const auto& method = *service->method(i);
        if (method.client_streaming() || method.server_streaming()) continue;
        paths[method.input_type()] =
            "/" + service->full_name() + "/" + method.name();
      }
    }
    return paths;
  }());
  const auto found = methods.find(request.GetDescriptor());
  return found != methods.end() ? found->second : methods.at(nullptr);
}

// When to try a call again, and what to say when giving up.
class Retries {
 public:
  Retries(Timeout timeout, bool is_write)
      : deadline_(DeadlineIn(timeout)), is_write_(is_write) {}

  Time deadline() const { return deadline_; }

  std::optional<Time> NextTry(const absl::Status& status) {
    if (!LostServer(status)) return std::nullopt;
    const Time next = Now() + pause_;
    pause_ = std::min(2 * pause_, Timeout(500));
    return next < deadline_ ? std::optional(next) : std::nullopt;
  }

  absl::Status Explain(absl::Status status) const {
    const bool in_doubt =
        LostServer(status) || absl::IsDeadlineExceeded(status);
    if (!is_write_ || !in_doubt) return status;
    return {status.code(),
            MessageOf(status) + "; the write may or may not have been applied"};
  }

 private:
  // A server that is stopping cancels the calls that it cannot finish.
  static bool LostServer(const absl::Status& status) {
    return absl::IsUnavailable(status) || absl::IsCancelled(status);
  }

  Time deadline_;
  bool is_write_;
  Timeout pause_{10};
};

absl::Status RetryBlocking(Retries retries, auto&& attempt) {
  while (true) {
    grpc::ClientContext context;
    context.set_deadline(retries.deadline());
    const absl::Status status = FromGrpc(attempt(context));
    const std::optional<Time> next = retries.NextTry(status);
    if (!next) return retries.Explain(status);
    std::this_thread::sleep_until(*next);
  }
}

// The chunks of a stream, end to end.
template <class Part>
absl::StatusOr<std::string> Download(Timeout timeout, auto open) {
  std::string bytes;
  SKETCHD_RETURN_IF_ERROR(
      RetryBlocking({timeout, false}, [&](grpc::ClientContext& context) {
        bytes.clear();
        const auto stream = open(&context);
        for (Part part; stream->Read(&part);) bytes += part.chunk();
        return stream->Finish();
      }));
  return bytes;
}

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(const std::string& address, const Credentials& credentials)
      : address_(address),
        channel_(OpenChannel(address, credentials)),
        unary_(channel_),
        sketches_(channel_),
        lists_(channel_),
        multiplexer_(channel_, loop_) {}

  ~GrpcConnection() override {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return under_way_ == 0; });
    lock.unlock();
    multiplexer_.Close();
    loop_.Stop();
  }

  void Call(Message& request, Message& response, Timeout timeout,
            Callback<absl::Status> done) override {
    const std::string& method = MethodFor(request);
    if (method.empty()) {
      return done(InvalidArgument("no call takes a {}", request.GetTypeName()));
    }
    const uint64_t ticket = call_ids_.Stamp(request);
    const auto attempt = [this, &method, &response, bytes = Serialize(request)](
                             Time deadline, Callback<absl::Status> finished) {
      TryUnary(method, bytes, response, deadline, std::move(finished));
    };
    Start(call_ids_, ticket, timeout, attempt, std::move(done));
  }

  void Send(v1::Operation operation, Timeout timeout,
            Callback<absl::StatusOr<v1::OperationResult>> done) override {
    // The server would end the stream, and with it everyone else's calls.
    if (operation.ByteSizeLong() > wire::kMaxMessageBytes - (64 << 10)) {
      return done(
          InvalidArgument("the items are too long for this kind of sketch"));
    }
    const uint64_t ticket =
        operation.has_add()      ? edit_ids_.Stamp(*operation.mutable_add())
        : operation.has_remove() ? edit_ids_.Stamp(*operation.mutable_remove())
                                 : 0;
    auto exchange = std::make_unique<Multiplexer::Exchange>();
    exchange->operation = std::move(operation);
    const auto attempt = [this, &sent = *exchange](
                             Time deadline, Callback<absl::Status> finished) {
      multiplexer_.Send(sent, deadline, std::move(finished));
    };
    Start(edit_ids_, ticket, timeout, attempt,
          [exchange = std::move(exchange),
           done = std::move(done)](absl::Status status) mutable {
            status.ok() ? done(std::move(exchange->result))
                        : done(std::move(status));
          });
  }

  absl::StatusOr<std::string> Export(const std::string& name,
                                     Timeout timeout) override {
    v1::ExportRequest request;
    request.set_name(name);
    return Download<v1::ExportResponse>(
        timeout, [&](grpc::ClientContext* context) {
          return sketches_.Export(context, request);
        });
  }

  absl::StatusOr<std::string> Pull(const v1::PullRequest& request,
                                   Timeout timeout) override {
    return Download<v1::PullResponse>(timeout,
                                      [&](grpc::ClientContext* context) {
                                        return lists_.Pull(context, request);
                                      });
  }

  absl::StatusOr<v1::ImportResponse> Import(v1::ImportCommit commit,
                                            std::string_view exported,
                                            Timeout timeout) override {
    return Upload(sketches_, &v1::SketchService::Stub::Import,
                  std::move(commit), timeout, [&](auto& stream) {
                    v1::ImportRequest part;
                    for (size_t sent = 0; sent < exported.size();
                         sent += wire::kChunkBytes) {
                      part.set_chunk(std::string(
                          exported.substr(sent, wire::kChunkBytes)));
                      if (!stream.Write(part)) return false;
                    }
                    return true;
                  });
  }

  absl::StatusOr<v1::LoadResponse> Load(v1::LoadCommit commit,
                                        std::span<const v1::LoadRequest> parts,
                                        Timeout timeout) override {
    return Upload(lists_, &v1::BlocklistService::Stub::Load, std::move(commit),
                  timeout, [&](auto& stream) {
                    return std::ranges::all_of(parts, [&](const auto& part) {
                      return stream.Write(part);
                    });
                  });
  }

  absl::Status Backup(const Consumer& receive, Timeout timeout) override {
    grpc::ClientContext context;
    context.set_deadline(DeadlineIn(timeout));
    const auto stream = v1::AdminService::Stub(channel_).Backup(&context, {});
    absl::Status status;
    for (v1::BackupResponse part; status.ok() && stream->Read(&part);)
      status = receive(part.chunk());
    if (!status.ok()) context.TryCancel();
    status.Update(FromGrpc(stream->Finish()));
    return status;
  }

  absl::Status CheckReachable(Timeout timeout) override {
    const Time deadline = DeadlineIn(timeout);
    grpc_connectivity_state state = channel_->GetState(true);
    while ((state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) &&
           channel_->WaitForStateChange(state, deadline)) {
      state = channel_->GetState(true);
    }
    if (state == GRPC_CHANNEL_READY) return absl::OkStatus();
    return Unavailable("no server answers at {}", address_);
  }

 private:
  using Attempt = absl::AnyInvocable<void(Time, Callback<absl::Status>)>;

  // An asynchronous call, through all of its tries.
  struct Task {
    RequestIds& ids;
    uint64_t ticket;
    Retries retries;
    Attempt attempt;
    Callback<absl::Status> done;
  };

  // Sends the commit if `write_parts(stream)` succeeds.
  template <class Stub, class Request, class Response>
  absl::StatusOr<Response> Upload(Stub& stub,
                                  std::unique_ptr<grpc::ClientWriter<Request>> (
                                      Stub::*open)(grpc::ClientContext*,
                                                   Response*),
                                  auto commit, Timeout timeout,
                                  auto write_parts) {
    const uint64_t ticket = call_ids_.Stamp(commit);
    Request last;
    *last.mutable_commit() = std::move(commit);
    Response response;
    const absl::Status status =
        RetryBlocking({timeout, true}, [&](grpc::ClientContext& context) {
          const auto stream = (stub.*open)(&context, &response);
          if (write_parts(*stream)) stream->Write(last);
          stream->WritesDone();
          return stream->Finish();
        });
    call_ids_.Retire(ticket);
    SKETCHD_RETURN_IF_ERROR(status);
    return response;
  }

  void Start(RequestIds& ids, uint64_t ticket, Timeout timeout, Attempt attempt,
             Callback<absl::Status> done) {
    {
      const std::lock_guard lock(mutex_);
      ++under_way_;
    }
    Try(std::make_shared<Task>(Task{ids, ticket, Retries(timeout, ticket != 0),
                                    std::move(attempt), std::move(done)}));
  }

  void Try(const std::shared_ptr<Task>& task) {
    task->attempt(task->retries.deadline(), [this, task](absl::Status status) {
      if (const auto next = task->retries.NextTry(status)) {
        return loop_.RunAt(*next, [this, task] { Try(task); });
      }
      task->ids.Retire(task->ticket);
      task->done(task->retries.Explain(std::move(status)));
      const std::lock_guard lock(mutex_);
      if (--under_way_ == 0) idle_.notify_all();
    });
  }

  void TryUnary(const std::string& method, const grpc::ByteBuffer& request,
                Message& response, Time deadline, Callback<absl::Status> done) {
    struct State {
      grpc::ClientContext context;
      grpc::ByteBuffer reply;
      grpc::Status status;
    };
    const auto state = std::make_shared<State>();
    state->context.set_deadline(deadline);
    const auto call = unary_.PrepareUnaryCall(&state->context, method, request,
                                              loop_.queue());
    call->StartCall();
    call->Finish(&state->reply, &state->status,
                 EventLoop::Tag(
                     [state, &response, done = std::move(done)](bool) mutable {
                       done(state->status.ok() ? Parse(state->reply, response)
                                               : FromGrpc(state->status));
                     }));
  }

  const std::string address_;
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::GenericStub unary_;
  v1::SketchService::Stub sketches_;
  v1::BlocklistService::Stub lists_;
  // Apart, or a long import would keep a stream of adds from being confirmed
  // until the server dropped replies, and then be refused as too old itself.
  RequestIds call_ids_;
  RequestIds edit_ids_;
  EventLoop loop_;
  Multiplexer multiplexer_;

  std::mutex mutex_;
  std::condition_variable idle_;
  size_t under_way_ = 0;
};

}  // namespace

std::unique_ptr<Connection> Connection::To(const std::string& address,
                                           const Credentials& credentials) {
  return std::make_unique<GrpcConnection>(address, credentials);
}

}  // namespace sketchd::client
