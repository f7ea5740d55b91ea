#include "server/grpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <utility>

#include "grpc/health/v1/health.pb.h"
#include "proto/wire/grpc_bytes.h"
#include "proto/wire/limits.h"
#include "server/grpc/batch_stream.h"
#include "server/grpc/download.h"
#include "server/grpc/exchange.h"
#include "server/grpc/upload.h"
#include "sketchd/v1/admin_service.grpc.pb.h"
#include "sketchd/v1/blocklist_service.grpc.pb.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"

namespace sketchd {
namespace {

using grpc::ByteBuffer;
using grpc::CallbackServerContext;
using wire::Parse;
using wire::ToGrpc;

Caller CallerOf(const CallbackServerContext& context) {
  const auto& headers = context.client_metadata();
  const auto header = headers.find("authorization");
  return Caller(
      header == headers.end()
          ? ""
          : std::string_view(header->second.data(), header->second.size()),
      Transport::kGrpc, headers.contains(wire::kForwardedHeader),
      context.deadline());
}

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(
    const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls->client_ca
          ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
          : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_root_certs = tls->client_ca.value_or("");
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
  return grpc::SslServerCredentials(options);
}

template <class Request, class Response>
Task Exchanged(RpcCall call, ByteBuffer in, ByteBuffer& out) {
  absl::StatusOr<Lease> share = call.Admit(in);
  SKETCHD_CO_RETURN_IF_ERROR(share.status());
  if (RpcCall::IsLarge(in)) co_await OnWorker(call.service.workers());
  absl::StatusOr<ByteBuffer> reply;
  if constexpr (Batched<Request>) {
    Exchange exchange(kMethodOf<Request>, *std::move(share));
    SKETCHD_CO_RETURN_IF_ERROR(exchange.Parse(in));
    in.Clear();
    const absl::Status served = co_await exchange.Serve(call);
    reply = exchange.Reply(served, call.traffic);
  } else {
    Request request;
    Response response;
    SKETCHD_CO_RETURN_IF_ERROR(Parse(in, request));
    in.Clear();
    SKETCHD_CO_RETURN_IF_ERROR(
        co_await call.service.Call(call.caller, request, response));
    share->Set(0);
    reply = Carry(call.traffic, wire::SerializeToSlice(response));
  }
  if (reply.ok()) out.Swap(&*reply);
  co_return reply.status();
}

template <class Request, class Response>
grpc::ServerUnaryReactor* ServeUnary(const RpcCall& call,
                                     CallbackServerContext& context,
                                     const ByteBuffer& in, ByteBuffer& out) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  Exchanged<Request, Response>(call, in,
                               out)([reactor](const absl::Status& status) {
    reactor->Finish(ToGrpc(status));
  });
  return reactor;
}

#define SKETCHD_UNARY(Method)                                             \
  grpc::ServerUnaryReactor* Method(CallbackServerContext* context,        \
                                   const ByteBuffer* in, ByteBuffer* out) \
      override {                                                          \
    return ServeUnary<v1::Method##Request, v1::Method##Response>(         \
        CallOf(*context), *context, *in, *out);                           \
  }

#define SKETCHD_DOWNLOAD(Method)                                           \
  DownStream* Method(CallbackServerContext* context, const ByteBuffer* in) \
      override {                                                           \
    return new Download<v1::Method##Request, v1::Method##Response>(        \
        CallOf(*context), *context, *in);                                  \
  }

#define SKETCHD_UPLOAD(Method, State)                                          \
  UpStream* Method(CallbackServerContext* context, ByteBuffer* out) override { \
    return new Upload<v1::Method##Request, v1::Method##Response, State>(       \
        CallOf(*context), *out);                                               \
  }

class Serving {
 public:
  Serving(Service& service, Traffic& traffic)
      : service_(service), traffic_(traffic) {}

 protected:
  RpcCall CallOf(const CallbackServerContext& context) const {
    return {service_, traffic_, CallerOf(context)};
  }

 private:
  Service& service_;
  Traffic& traffic_;
};

// Base, wrapped in each of gRPC's generated mixins.
template <class Base, template <class> class... Mixins>
struct Wrapped {
  using Type = Base;
};
template <class Base, template <class> class First,
          template <class> class... Rest>
struct Wrapped<Base, First, Rest...> : Wrapped<First<Base>, Rest...> {};

using Sketches = v1::SketchService;
using Lists = v1::BlocklistService;
using Admin = v1::AdminService;

class SketchService final
    : public Wrapped<Sketches::Service, Sketches::WithRawCallbackMethod_Create,
                     Sketches::WithRawCallbackMethod_Get,
                     Sketches::WithRawCallbackMethod_List,
                     Sketches::WithRawCallbackMethod_Update,
                     Sketches::WithRawCallbackMethod_Rename,
                     Sketches::WithRawCallbackMethod_Delete,
                     Sketches::WithRawCallbackMethod_Add,
                     Sketches::WithRawCallbackMethod_Remove,
                     Sketches::WithRawCallbackMethod_Query,
                     Sketches::WithRawCallbackMethod_Merge,
                     Sketches::WithRawCallbackMethod_Batch,
                     Sketches::WithRawCallbackMethod_BatchStream,
                     Sketches::WithRawCallbackMethod_Export,
                     Sketches::WithRawCallbackMethod_Import>::Type,
      Serving {
 public:
  using Serving::Serving;

  SKETCHD_UNARY(Create)
  SKETCHD_UNARY(Get)
  SKETCHD_UNARY(List)
  SKETCHD_UNARY(Update)
  SKETCHD_UNARY(Rename)
  SKETCHD_UNARY(Delete)
  SKETCHD_UNARY(Add)
  SKETCHD_UNARY(Remove)
  SKETCHD_UNARY(Query)
  SKETCHD_UNARY(Merge)
  SKETCHD_UNARY(Batch)

  SKETCHD_DOWNLOAD(Export)
  SKETCHD_UPLOAD(Import, Transfer)

  BidiStream* BatchStream(CallbackServerContext* context) override {
    return ServeBatchStream(CallOf(*context));
  }
};

class BlocklistService final
    : public Wrapped<Lists::Service, Lists::WithRawCallbackMethod_Check,
                     Lists::WithRawCallbackMethod_Load,
                     Lists::WithRawCallbackMethod_RollBack,
                     Lists::WithRawCallbackMethod_DropSource,
                     Lists::WithRawCallbackMethod_EditRules,
                     Lists::WithRawCallbackMethod_ListSources,
                     Lists::WithRawCallbackMethod_ListRules,
                     Lists::WithRawCallbackMethod_Pull>::Type,
      Serving {
 public:
  using Serving::Serving;

  SKETCHD_UNARY(Check)
  SKETCHD_UNARY(RollBack)
  SKETCHD_UNARY(DropSource)
  SKETCHD_UNARY(EditRules)
  SKETCHD_UNARY(ListSources)
  SKETCHD_UNARY(ListRules)
  SKETCHD_DOWNLOAD(Pull)
  SKETCHD_UPLOAD(Load, FeedUpload)
};

class AdminService final
    : public Wrapped<Admin::Service, Admin::WithRawCallbackMethod_Snapshot,
                     Admin::WithRawCallbackMethod_GetStatus,
                     Admin::WithRawCallbackMethod_Locate,
                     Admin::WithRawCallbackMethod_Backup>::Type,
      Serving {
 public:
  using Serving::Serving;

  SKETCHD_UNARY(Snapshot)
  SKETCHD_UNARY(GetStatus)
  SKETCHD_UNARY(Locate)
  SKETCHD_DOWNLOAD(Backup)
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Service& service, const RpcOptions& options)
      : traffic_(options.traffic),
        sketches_(service, *traffic_),
        lists_(service, *traffic_),
        admin_(service, *traffic_) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for
                                                         // reflection.
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        CredentialsFor(options.tls));
    // For the messages that are still arriving.
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(traffic_->limit()));
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                               kCallsPerConnection);
    // A peer that says nothing, or has gone, does not keep its connection.
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(
        GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
        wire::kKeepaliveMillis / 2);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
    builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
    builder.RegisterService(&sketches_)
        .RegisterService(&lists_)
        .RegisterService(&admin_);
    server_ = builder.BuildAndStart();
    if (!server_) return;
    for (const char* service :
         {Sketches::service_full_name(), Lists::service_full_name(),
          Admin::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(service, true);
    }
  }

  ~GrpcServer() override {
    if (!server_) return;
    server_->GetHealthCheckService()->Shutdown();
    // Without a deadline, one open stream would keep the server up for ever.
    server_->Shutdown(std::chrono::system_clock::now() +
                      std::chrono::seconds(1));
  }

  bool started() const { return server_ != nullptr; }

  void Adopt(int descriptor) override {
    Acceptor::NewConnectionParameters connection{.fd = descriptor};
    acceptor_->HandleNewConnection(&connection);
  }

 private:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;
  static constexpr int kCallsPerConnection = 1'024;

  const std::shared_ptr<Traffic> traffic_;
  SketchService sketches_;
  BlocklistService lists_;
  AdminService admin_;
  std::unique_ptr<Acceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    Service& service, const RpcOptions& options) {
  auto server = std::make_unique<GrpcServer>(service, options);
  if (server->started()) return server;
  return Unknown("gRPC did not start");
}

}  // namespace sketchd
