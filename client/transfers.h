// One try at each of the calls that stream bytes. They block.

#ifndef SKETCHD_CLIENT_TRANSFERS_H_
#define SKETCHD_CLIENT_TRANSFERS_H_

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <span>

#include "core/base/text.h"
#include "sketchd/v1/admin_service.pb.h"
#include "sketchd/v1/blocklist_service.pb.h"

namespace sketchd::client {

using Channel = std::shared_ptr<grpc::Channel>;

absl::Status Transfer(const Channel&, grpc::ClientContext&,
                      const v1::ExportRequest&, const Consumer& receive);
absl::Status Transfer(const Channel&, grpc::ClientContext&,
                      const v1::PullRequest&, const Consumer& receive);
absl::Status Transfer(const Channel&, grpc::ClientContext&,
                      const v1::BackupRequest&, const Consumer& receive);
absl::Status Transfer(const Channel&, grpc::ClientContext&,
                      std::string_view exported, const v1::ImportCommit&,
                      v1::ImportResponse&);
absl::Status Transfer(const Channel&, grpc::ClientContext&,
                      std::span<const v1::LoadRequest> parts,
                      const v1::LoadCommit&, v1::LoadResponse&);

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_TRANSFERS_H_
