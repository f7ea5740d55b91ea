#include "client/connection.h"

#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <utility>

#include "client/request_ids.h"
#include "proto/wire/limits.h"
#include "sketchd/v1/admin_service.pb.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"

namespace sketchd::client {
namespace {

using google::protobuf::Message;
using Serializer = grpc::SerializationTraits<Message>;
using Time = std::chrono::system_clock::time_point;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

Time Now() { return std::chrono::system_clock::now(); }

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

  std::optional<Time> NextTry(const grpc::Status& status) {
    const Time next = Now() + pause_;
    pause_ = std::min<Timeout>(2 * pause_, 500ms);
    if (!LostServer(status) || next >= deadline_) return std::nullopt;
    return next;
  }

  absl::Status Explain(const grpc::Status& status) const {
    std::string message = status.error_message();
    if (is_write_ && (LostServer(status) ||
                      status.error_code() == grpc::DEADLINE_EXCEEDED)) {
      message += "; the write may or may not have been applied";
    }
    return {static_cast<absl::StatusCode>(status.error_code()), message};
  }

 private:
  // A server that is stopping cancels the calls that it cannot finish.
  static bool LostServer(const grpc::Status& status) {
    return status.error_code() == grpc::UNAVAILABLE ||
           status.error_code() == grpc::CANCELLED;
  }

  Time deadline_;
  bool is_write_;
  Timeout pause_ = 10ms;
};

absl::Status RetryBlocking(Retries retries, auto&& attempt) {
  while (true) {
    grpc::ClientContext context;
    context.set_deadline(retries.deadline());
    const grpc::Status status = attempt(context);
    const std::optional<Time> next = retries.NextTry(status);
    if (!next) return retries.Explain(status);
    std::this_thread::sleep_until(*next);
  }
}

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  // Proxy variables would apply to loopback too.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kKeepaliveMillis);
  arguments.SetMaxReceiveMessageSize(-1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

class GrpcConnection final : public Connection {
 public:
  explicit GrpcConnection(const std::string& address)
      : address_(address),
        channel_(OpenChannel(address)),
        unary_(channel_),
        streams_(channel_) {}

  ~GrpcConnection() override {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return under_way_ == 0; });
  }

  void Call(Message& request, Message& response, Timeout timeout,
            Callback<absl::Status> done) override {
    const std::string& method = MethodFor(request);
    if (method.empty()) {
      return done(InvalidArgument("no call takes a {}", request.GetTypeName()));
    }
    const uint64_t ticket = ids_.Stamp(request);
    auto call = std::unique_ptr<UnaryCall>(
        new UnaryCall{method, response, Retries(timeout, ticket != 0), ticket,
                      std::move(done)});
    bool owned = false;
    Serializer::Serialize(request, &call->request, &owned);
    {
      const std::lock_guard lock(mutex_);
      ++under_way_;
    }
    Try(call.release());
  }

  absl::StatusOr<std::string> Export(const std::string& name,
                                     Timeout timeout) override {
    v1::ExportRequest request;
    request.set_name(name);
    std::string exported;
    SKETCHD_RETURN_IF_ERROR(
        RetryBlocking({timeout, false}, [&](grpc::ClientContext& context) {
          exported.clear();
          const auto stream = streams_.Export(&context, request);
          for (v1::ExportResponse part; stream->Read(&part);) {
            exported += part.chunk();
          }
          return stream->Finish();
        }));
    return exported;
  }

  absl::StatusOr<v1::ImportResponse> Import(v1::ImportCommit commit,
                                            std::string_view exported,
                                            Timeout timeout) override {
    const uint64_t ticket = ids_.Stamp(commit);
    v1::ImportResponse response;
    const absl::Status status =
        RetryBlocking({timeout, true}, [&](grpc::ClientContext& context) {
          const auto stream = streams_.Import(&context, &response);
          v1::ImportRequest part;
          std::string_view rest = exported;
          do {
            part.set_chunk(std::string(rest.substr(0, wire::kChunkBytes)));
            rest.remove_prefix(part.chunk().size());
            if (rest.empty()) *part.mutable_commit() = commit;
          } while (stream->Write(part) && !rest.empty());
          stream->WritesDone();
          return stream->Finish();
        });
    ids_.Retire(ticket);
    SKETCHD_RETURN_IF_ERROR(status);
    return response;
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
  struct UnaryCall {
    const std::string& method;
    Message& parsed_response;
    Retries retries;
    uint64_t ticket;
    Callback<absl::Status> done;

    grpc::ByteBuffer request;
    grpc::ByteBuffer response;
    std::optional<grpc::ClientContext> context;
    std::optional<grpc::Alarm> pause;
  };

  // The call owns itself until Finish.
  void Try(UnaryCall* call) {
    call->context.emplace().set_deadline(call->retries.deadline());
    unary_.UnaryCall(&*call->context, call->method, {}, &call->request,
                     &call->response, [this, call](const grpc::Status& status) {
                       if (const auto next = call->retries.NextTry(status)) {
                         call->pause.emplace().Set(
                             *next, [this, call](bool) { Try(call); });
                       } else {
                         Finish(std::unique_ptr<UnaryCall>(call), status);
                       }
                     });
  }

  void Finish(std::unique_ptr<UnaryCall> call, grpc::Status status) {
    ids_.Retire(call->ticket);
    if (status.ok()) {
      status = Serializer::Deserialize(&call->response, &call->parsed_response);
    }
    call->done(call->retries.Explain(status));
    // Its context holds the channel, which must not die on a network thread.
    call.reset();
    const std::lock_guard lock(mutex_);
    if (--under_way_ == 0) idle_.notify_all();
  }

  const std::string address_;
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::GenericStub unary_;
  v1::SketchService::Stub streams_;
  RequestIds ids_;

  std::mutex mutex_;
  std::condition_variable idle_;
  size_t under_way_ = 0;
};

}  // namespace

std::unique_ptr<Connection> Connection::To(const std::string& address) {
  return std::make_unique<GrpcConnection>(address);
}

}  // namespace sketchd::client
