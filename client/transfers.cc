#include "client/transfers.h"

#include "proto/wire/grpc_bytes.h"
#include "proto/wire/limits.h"
#include "sketchd/v1/admin_service.grpc.pb.h"
#include "sketchd/v1/blocklist_service.grpc.pb.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"

namespace sketchd::client {
namespace {

template <class Part>
absl::Status ReadChunks(grpc::ClientContext& context,
                        std::unique_ptr<grpc::ClientReader<Part>> stream,
                        const Consumer& receive) {
  absl::Status status;
  for (Part part; status.ok() && stream->Read(&part);)
    status = receive(part.chunk());
  if (!status.ok()) context.TryCancel();
  status.Update(wire::FromGrpc(stream->Finish()));
  return status;
}

// If the rest did not get through, the server has ended the call and says why.
template <class Request>
absl::Status FinishUpload(grpc::ClientWriter<Request>& stream, bool is_whole,
                          const auto& commit) {
  Request last;
  *last.mutable_commit() = commit;
  if (is_whole) stream.Write(last);
  stream.WritesDone();
  return wire::FromGrpc(stream.Finish());
}

}  // namespace

absl::Status Transfer(const Channel& channel, grpc::ClientContext& context,
                      const v1::ExportRequest& request,
                      const Consumer& receive) {
  return ReadChunks(context,
                    v1::SketchService::Stub(channel).Export(&context, request),
                    receive);
}

absl::Status Transfer(const Channel& channel, grpc::ClientContext& context,
                      const v1::PullRequest& request, const Consumer& receive) {
  return ReadChunks(context,
                    v1::BlocklistService::Stub(channel).Pull(&context, request),
                    receive);
}

absl::Status Transfer(const Channel& channel, grpc::ClientContext& context,
                      const v1::BackupRequest& request,
                      const Consumer& receive) {
  return ReadChunks(context,
                    v1::AdminService::Stub(channel).Backup(&context, request),
                    receive);
}

absl::Status Transfer(const Channel& channel, grpc::ClientContext& context,
                      std::string_view exported, const v1::ImportCommit& commit,
                      v1::ImportResponse& response) {
  const auto stream =
      v1::SketchService::Stub(channel).Import(&context, &response);
  v1::ImportRequest part;
  bool is_whole = true;
  for (size_t sent = 0; sent < exported.size() && is_whole;
       sent += wire::kChunkBytes) {
    part.set_chunk(std::string(exported.substr(sent, wire::kChunkBytes)));
    is_whole = stream->Write(part);
  }
  return FinishUpload(*stream, is_whole, commit);
}

absl::Status Transfer(const Channel& channel, grpc::ClientContext& context,
                      std::span<const v1::LoadRequest> parts,
                      const v1::LoadCommit& commit,
                      v1::LoadResponse& response) {
  const auto stream =
      v1::BlocklistService::Stub(channel).Load(&context, &response);
  return FinishUpload(
      *stream,
      std::ranges::all_of(
          parts, [&](const auto& part) { return stream->Write(part); }),
      commit);
}

}  // namespace sketchd::client
