#include "client/client.h"

#include <iterator>
#include <utility>

#include "proto/wire/names.h"
#include "proto/wire/spec.h"
#include "proto/wire/time.h"

// Names are checked here too, because protobuf cannot carry one that is not
// UTF-8 to the server to be told so.

namespace sketchd::client {
namespace {

template <class Request>
absl::StatusOr<Request> RequestFor(const std::string& name) {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
  Request request;
  request.set_name(name);
  return request;
}

}  // namespace

v1::Expiry ExpireAfter(Duration ttl) {
  v1::Expiry expiry;
  *expiry.mutable_ttl() = wire::WriteDuration(ttl);
  return expiry;
}

v1::Expiry ExpireAt(Instant time) {
  v1::Expiry expiry;
  *expiry.mutable_at() = wire::WriteInstant(time);
  return expiry;
}

v1::Expiry ExpireWhenIdle(Duration idle_ttl) {
  v1::Expiry expiry;
  *expiry.mutable_idle_ttl() = wire::WriteDuration(idle_ttl);
  return expiry;
}

absl::Status Client::CheckNames(const Selection& selection) {
  for (const std::string& name : selection.names)
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
  return selection.prefix.empty() ? absl::OkStatus()
                                  : wire::CheckName(selection.prefix);
}

absl::StatusOr<v1::CreateResponse> Client::Create(
    const std::string& name, const AnySpec& kind,
    const CreateOptions& options) const {
  SKETCHD_ASSIGN_OR_RETURN(auto request, RequestFor<v1::CreateRequest>(name));
  *request.mutable_spec() = wire::WriteSpec({kind, options.window});
  *request.mutable_expiry() = options.expiry;
  return Call<v1::CreateResponse>(std::move(request));
}

absl::StatusOr<Blocklist> Client::BlocklistNamed(
    const std::string& name) const {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
  return Blocklist(*connection_, name, timeout_);
}

absl::StatusOr<v1::SketchInfo> Client::Get(const std::string& name) const {
  SKETCHD_ASSIGN_OR_RETURN(auto request, RequestFor<v1::GetRequest>(name));
  SKETCHD_ASSIGN_OR_RETURN(const auto response,
                           Call<v1::GetResponse>(std::move(request)));
  return response.sketch();
}

absl::StatusOr<SketchSpec> Client::SpecOf(const std::string& name) const {
  SKETCHD_ASSIGN_OR_RETURN(const v1::SketchInfo info, Get(name));
  return wire::ReadSpec(info.spec());
}

absl::StatusOr<std::vector<v1::SketchInfo>> Client::List(
    const std::string& prefix) const {
  SKETCHD_RETURN_IF_ERROR(CheckNames({.prefix = prefix}));
  v1::ListRequest request;
  request.set_prefix(prefix);
  return List(std::move(request));
}

absl::StatusOr<std::vector<v1::SketchInfo>> Client::List(
    v1::ListRequest request) const {
  std::vector<v1::SketchInfo> sketches;
  do {
    SKETCHD_ASSIGN_OR_RETURN(auto page, Call<v1::ListResponse>(request));
    std::ranges::move(*page.mutable_sketches(), std::back_inserter(sketches));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return sketches;
}

absl::StatusOr<v1::SketchInfo> Client::SetExpiry(
    const std::string& name, const v1::Expiry& expiry) const {
  SKETCHD_ASSIGN_OR_RETURN(auto request, RequestFor<v1::UpdateRequest>(name));
  *request.mutable_expiry() = expiry;
  SKETCHD_ASSIGN_OR_RETURN(const auto response,
                           Call<v1::UpdateResponse>(std::move(request)));
  return response.sketch();
}

absl::Status Client::Rename(const std::string& name,
                            const std::string& new_name,
                            IfExists if_exists) const {
  SKETCHD_ASSIGN_OR_RETURN(auto request, RequestFor<v1::RenameRequest>(name));
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(new_name));
  request.set_new_name(new_name);
  request.set_replace(if_exists == IfExists::kReplace);
  return Call<v1::RenameResponse>(std::move(request)).status();
}

absl::Status Client::Delete(const std::string& name) const {
  SKETCHD_ASSIGN_OR_RETURN(auto request, RequestFor<v1::DeleteRequest>(name));
  return Call<v1::DeleteResponse>(std::move(request)).status();
}

absl::StatusOr<v1::MergeResponse> Client::Merge(
    const std::string& destination, const std::vector<std::string>& sources,
    IfMissing if_missing) const {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(destination));
  v1::MergeRequest request;
  request.set_destination(destination);
  SKETCHD_RETURN_IF_ERROR(CheckNames({sources}));
  request.mutable_sources()->Add(sources.begin(), sources.end());
  request.set_skip_missing(if_missing == IfMissing::kSkip);
  return Call<v1::MergeResponse>(std::move(request));
}

absl::StatusOr<std::string> Client::Export(const std::string& name) const {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
  return connection_->Export(name, timeout_);
}

absl::StatusOr<v1::SketchInfo> Client::Import(const std::string& name,
                                              std::string_view exported,
                                              IfExists if_exists) const {
  SKETCHD_ASSIGN_OR_RETURN(auto commit, RequestFor<v1::ImportCommit>(name));
  commit.set_replace(if_exists == IfExists::kReplace);
  commit.set_merge(if_exists == IfExists::kMerge);
  SKETCHD_ASSIGN_OR_RETURN(
      const auto response,
      connection_->Import(std::move(commit), exported, timeout_));
  return response.sketch();
}

}  // namespace sketchd::client
