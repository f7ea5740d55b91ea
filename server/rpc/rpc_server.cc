#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <utility>

#include "proto/wire/grpc_bytes.h"
#include "proto/wire/limits.h"
#include "server/rpc/streams.h"
#include "sketchd/v1/admin_service.grpc.pb.h"
#include "sketchd/v1/blocklist_service.grpc.pb.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"

namespace sketchd {
namespace {

using grpc::ByteBuffer;
using grpc::CallbackServerContext;
using wire::Parse;
using wire::Serialize;
using wire::ToGrpc;

Caller CallerOf(const CallbackServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return Caller("");
  return Caller({header->second.data(), header->second.size()});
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
grpc::ServerUnaryReactor* ServeUnary(Api& api, CallbackServerContext& context,
                                     const ByteBuffer& in, ByteBuffer& out) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  auto messages = std::make_unique<std::pair<Request, Response>>();
  auto& [request, response] = *messages;
  const Caller caller = CallerOf(context);
  absl::Status parsed = api.Authenticate(caller);
  if (parsed.ok()) parsed = Parse(in, request);
  if (!parsed.ok()) {
    reactor->Finish(ToGrpc(parsed));
    return reactor;
  }
  api.Call(caller, request, response,
           [reactor, &out,
            messages = std::move(messages)](const absl::Status& status) {
             if (status.ok()) out = Serialize(messages->second);
             reactor->Finish(ToGrpc(status));
           });
  return reactor;
}

#define SKETCHD_UNARY(Method)                                             \
  grpc::ServerUnaryReactor* Method(CallbackServerContext* context,        \
                                   const ByteBuffer* in, ByteBuffer* out) \
      override {                                                          \
    return ServeUnary<v1::Method##Request, v1::Method##Response>(         \
        api_, *context, *in, *out);                                       \
  }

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
                     Sketches::WithRawCallbackMethod_Import>::Type {
 public:
  explicit SketchService(Api& api) : api_(api) {}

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

  BidiStream* BatchStream(CallbackServerContext* context) override {
    return ServeBatchStream(api_, CallerOf(*context));
  }
  DownStream* Export(CallbackServerContext* context,
                     const ByteBuffer* request) override {
    return ServeExport(api_, CallerOf(*context), *request);
  }
  UpStream* Import(CallbackServerContext* context,
                   ByteBuffer* response) override {
    return ServeImport(api_, CallerOf(*context), *response);
  }

 private:
  Api& api_;
};

class BlocklistService final
    : public Wrapped<Lists::Service, Lists::WithRawCallbackMethod_Check,
                     Lists::WithRawCallbackMethod_Load,
                     Lists::WithRawCallbackMethod_RollBack,
                     Lists::WithRawCallbackMethod_DropSource,
                     Lists::WithRawCallbackMethod_EditRules,
                     Lists::WithRawCallbackMethod_ListSources,
                     Lists::WithRawCallbackMethod_ListRules,
                     Lists::WithRawCallbackMethod_Pull>::Type {
 public:
  explicit BlocklistService(Api& api) : api_(api) {}

  SKETCHD_UNARY(Check)
  SKETCHD_UNARY(RollBack)
  SKETCHD_UNARY(DropSource)
  SKETCHD_UNARY(EditRules)
  SKETCHD_UNARY(ListSources)
  SKETCHD_UNARY(ListRules)

  UpStream* Load(CallbackServerContext* context,
                 ByteBuffer* response) override {
    return ServeLoad(api_, CallerOf(*context), *response);
  }
  DownStream* Pull(CallbackServerContext* context,
                   const ByteBuffer* request) override {
    return ServePull(api_, CallerOf(*context), *request);
  }

 private:
  Api& api_;
};

class AdminService final
    : public Wrapped<Admin::Service, Admin::WithRawCallbackMethod_Snapshot,
                     Admin::WithRawCallbackMethod_GetStatus>::Type {
 public:
  explicit AdminService(Api& api) : api_(api) {}

  SKETCHD_UNARY(Snapshot)
  SKETCHD_UNARY(GetStatus)

 private:
  Api& api_;
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Api& api, const std::string& address,
             const std::optional<Tls>& tls)
      : sketches_(api), lists_(api), admin_(api) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, CredentialsFor(tls), &port_);
    // Or a second server would silently take half of the connections.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(
        GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
        wire::kKeepaliveMillis / 2);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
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
  int port() const override { return port_; }

 private:
  SketchService sketches_;
  BlocklistService lists_;
  AdminService admin_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    Api& api, const std::string& address, const std::optional<Tls>& tls) {
  auto server = std::make_unique<GrpcServer>(api, address, tls);
  if (server->started()) return server;
  return Unavailable(
      "cannot listen on {}; stop whatever is using it, or pick another "
      "HOST:PORT with --listen{}",
      address,
      tls ? "; or check that the TLS files are PEM, and that the key is the "
            "certificate's"
          : "");
}

}  // namespace sketchd
