#include "server/service/service.h"

#include "server/store/backup.h"

namespace sketchd {

absl::Status Service::Fetch(const Caller& caller,
                            const v1::BackupRequest& request,
                            const Consumer& send) {
  if (request.has_partition()) {
    if (request.partition() >= router_.partitions())
      return InvalidArgument("there is no partition {}", request.partition());
    const Router::Holder holder = router_.HolderOf(request.partition());
    if (!holder)
      return FetchFromPeer(request.partition(), caller, request, send);
    SKETCHD_RETURN_IF_ERROR(WaitFor(holder->CatchUp(caller.arrived())));
    return WriteEntries(holder->partition().TakeRoster(), send);
  }
  if (!router_.peers())
    return WriteBackup(router_.HolderOf(0)->partition().TakeRoster(), send);
  const auto write_each = [&](const Consumer& middle) {
    v1::BackupRequest part;
    for (uint32_t partition = 0; partition < router_.partitions();
         ++partition) {
      part.set_partition(partition);
      SKETCHD_RETURN_IF_ERROR(Fetch(caller, part, middle));
    }
    return absl::OkStatus();
  };
  return WriteBackup(clock_.Now(), 0, write_each, send);
}

Task Service::Serve(const Caller& caller, const v1::ListSourcesRequest& request,
                    v1::ListSourcesResponse& response) {
  SKETCHD_CO_RETURN_IF_ERROR(co_await ServeAtHolder(caller, request, response));
  // Another holder may have answered, with its own.
  if (response.publications().empty())
    publisher_.Describe(request.name(), response);
  co_return absl::OkStatus();
}

absl::StatusOr<std::vector<safe_browsing::SharedBytes>> Service::GetHashLists(
    const Caller& caller, std::span<const std::string> names,
    std::span<const std::string> versions) {
  SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
  std::vector<safe_browsing::SharedBytes> lists;
  absl::Status status;
  for (const std::string& name : names) {
    const auto list = publisher_.UpdateFor(*grants, name, versions);
    status.Update(list.status());
    lists.push_back(list.value_or(nullptr));
  }
  stats_.Of(CallStats::kGetHashLists, caller.transport())
      .Count(caller.arrived(), 1, 0, status);
  SKETCHD_RETURN_IF_ERROR(status);
  return lists;
}

absl::StatusOr<std::string> Service::SearchHashes(
    const Caller& caller, std::span<const safe_browsing::Prefix> prefixes) {
  SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
  absl::StatusOr<std::string> response = publisher_.Search(*grants, prefixes);
  stats_.Of(CallStats::kSearchHashes, caller.transport())
      .Count(caller.arrived(), 1, prefixes.size(), response.status());
  return response;
}

absl::Status Service::Append(const v1::ImportRequest& request,
                             Transfer& upload) {
  return upload.Append(request.chunk());
}

absl::Status Service::Append(const v1::LoadRequest& request,
                             FeedUpload& upload) const {
  if (router_.peers()) {
    upload.parts.emplace_back(request).clear_commit();
    upload.part_bytes += request.SpaceUsedLong();
  }
  return upload.Add(request);
}

}  // namespace sketchd
