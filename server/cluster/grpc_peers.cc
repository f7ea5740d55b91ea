#include "server/cluster/grpc_peers.h"

#include <grpcpp/generic/generic_stub.h>

#include "absl/strings/ascii.h"
#include "client/channel.h"
#include "client/transfers.h"
#include "proto/wire/grpc_bytes.h"
#include "proto/wire/methods.h"

namespace sketchd::cluster {
namespace {

class GrpcPeers final : public Peers {
 public:
  GrpcPeers(std::function<Members&()> members, client::Credentials credentials)
      : members_(std::move(members)), credentials_(std::move(credentials)) {}

  v1::Topology Describe() const override { return members_().Describe(); }

  void Call(Target target, const google::protobuf::Message& request,
            google::protobuf::Message& response, Done done) override {
    struct Pending {
      grpc::ClientContext context;
      grpc::ByteBuffer request;
      grpc::ByteBuffer reply;
      Done done;
    };
    const auto pending = std::make_shared<Pending>();
    const absl::StatusOr<Channel> channel = Open(target, pending->context);
    if (!channel.ok()) return done(channel.status());
    pending->request = wire::Serialize(request);
    pending->done = std::move(done);
    grpc::GenericStub(*channel).UnaryCall(
        &pending->context, wire::MethodFor(request), {}, &pending->request,
        &pending->reply, [pending, &response](const grpc::Status& status) {
          pending->done(status.ok() ? wire::Parse(pending->reply, response)
                                    : Passed(wire::FromGrpc(status)));
        });
  }

  absl::Status Download(Target target, const v1::ExportRequest& request,
                        const Consumer& send) override {
    return Transfer(target, request, send);
  }
  absl::Status Download(Target target, const v1::PullRequest& request,
                        const Consumer& send) override {
    return Transfer(target, request, send);
  }
  absl::Status Upload(Target target, const sketchd::Transfer& upload,
                      const v1::ImportCommit& commit,
                      v1::ImportResponse& response) override {
    return Transfer(target, upload.bytes, commit, response);
  }
  absl::Status Upload(Target target, const FeedUpload& upload,
                      const v1::LoadCommit& commit,
                      v1::LoadResponse& response) override {
    return Transfer(target, upload.parts, commit, response);
  }

 private:
  using Channel = std::shared_ptr<grpc::Channel>;

  // A holder that is stopping cancels its calls, which is not the caller's
  // doing.
  static absl::Status Passed(const absl::Status& status) {
    return absl::IsCancelled(status)
               ? Unavailable("the partition's holder stopped")
               : status;
  }

  absl::Status Transfer(Target target, auto&&... arguments) {
    grpc::ClientContext context;
    SKETCHD_ASSIGN_OR_RETURN(const Channel channel, Open(target, context));
    return Passed(client::Transfer(channel, context, arguments...));
  }

  absl::StatusOr<Channel> Open(Target target, grpc::ClientContext& context) {
    const std::optional<std::string> address =
        members_().PickHolder(target.partition);
    if (!address)
      return Unavailable(
          "no server holds partition {} now; see `sketchctl status`",
          target.partition);
    context.AddMetadata(wire::kForwardedHeader, "1");
    // gRPC aborts on a header that is not plain ASCII, as one from HTTP may be.
    if (const std::string header(target.caller.authorization());
        !header.empty() && std::ranges::all_of(header, absl::ascii_isprint))
      context.AddMetadata("authorization", header);
    const std::lock_guard lock(mutex_);
    Channel& channel = channels_[*address];
    if (!channel) channel = client::OpenChannel(*address, credentials_);
    return channel;
  }

  const std::function<Members&()> members_;
  const client::Credentials credentials_;
  std::mutex mutex_;
  std::map<std::string, Channel> channels_;
};

}  // namespace

std::unique_ptr<Peers> PeersOverGrpc(std::function<Members&()> members,
                                     client::Credentials credentials) {
  return std::make_unique<GrpcPeers>(std::move(members),
                                     std::move(credentials));
}

}  // namespace sketchd::cluster
