#include "server/api/api.h"

#include <thread>

#include "proto/wire/time.h"
#include "server/api/cluster_finder.h"
#include "server/api/query.h"
#include "server/store/backup.h"

namespace sketchd {

void Api::Hold(uint32_t number, Partition& partition) {
  router_.Exchange(
      number, std::make_shared<PartitionApi>(partition, allowances_, workers_));
}

void Api::Release(uint32_t number) {
  const std::weak_ptr<PartitionApi> holder = router_.Exchange(number, nullptr);
  while (holder.lock()) std::this_thread::sleep_for(Duration(10));
}

void Api::Serve(const Caller& caller, const v1::QueryRequest& request,
                v1::QueryResponse& response, Done done) {
  if (router_.only() || (request.names_size() == 1 &&
                         request.prefix().empty() && !request.has_similarity()))
    return Serve<v1::QueryRequest>(caller, request, response, std::move(done));
  const auto query = [&, caller] {
    ClusterFinder finder(*this, caller, request.allow_stale());
    return RunQuery(finder, request, response);
  };
  RunOnWorker(query, std::move(done));
}

void Api::Serve(const Caller& caller, const v1::MergeRequest& request,
                v1::MergeResponse& response, Done done) {
  ServeAtHome(caller, request, response, std::move(done),
              [&, caller](PartitionApi& holder, Done then) {
                std::unique_ptr<Finder> sources =
                    std::make_unique<LocalFinder>(holder.partition());
                if (!router_.only())
                  sources = std::make_unique<ClusterFinder>(
                      *this, caller, /*allow_stale=*/false);
                holder.Merge(request, response, std::move(sources),
                             std::move(then));
              });
}

void Api::Serve(const Caller& caller, const v1::RenameRequest& request,
                v1::RenameResponse& response, Done done) {
  if (router_.PartitionOf(request.name()) ==
      router_.PartitionOf(request.new_name()))
    return Serve<v1::RenameRequest>(caller, request, response, std::move(done));
  done(FailedPrecondition(
      "{:?} and {:?} are in different partitions; give both names the same "
      "tag, as in {{seen}}:new and {{seen}}, or merge and delete",
      request.name(), request.new_name()));
}

absl::Status Api::Fetch(const Caller& caller,
                        const v1::BackupRequest& /*request*/,
                        const Consumer& send) {
  if (router_.only())
    return WriteBackup(router_.only()->partition().TakeRoster(), send);
  ClusterFinder finder(*this, caller, /*allow_stale=*/false);
  v1::ListRequest request;
  SKETCHD_ASSIGN_OR_RETURN(v1::ListResponse page, List(caller, request));
  int place = 0;
  const auto next = [&]() -> absl::StatusOr<std::optional<Roster::Entry>> {
    while (place < page.sketches_size() || !page.next_page_token().empty()) {
      if (place == page.sketches_size()) {
        request.set_page_token(page.next_page_token());
        SKETCHD_ASSIGN_OR_RETURN(page, List(caller, request));
        place = 0;
        continue;
      }
      const v1::SketchInfo& info = page.sketches(place++);
      const absl::StatusOr<ObjectPtr> object =
          finder.Find(info.name(), /*is_use=*/false);
      if (absl::IsNotFound(object.status())) continue;
      SKETCHD_RETURN_IF_ERROR(object.status());
      const Expiry expiry{
          info.has_expires_at() ? wire::ToInstant(info.expires_at())
                                : Instant::max(),
          wire::ReadDuration("", info.idle_ttl()).value_or(Duration())};
      return Roster::Entry{info.name(), expiry, 0, *object};
    }
    return std::nullopt;
  };
  return WriteBackup(finder.Now(), 0, next, send);
}

absl::Status Api::Take(const v1::ImportRequest& request, Transfer& upload) {
  SKETCHD_RETURN_IF_ERROR(upload.memory.Grow(request.chunk().size()));
  upload.bytes += request.chunk();
  return absl::OkStatus();
}

absl::Status Api::Take(const v1::LoadRequest& request,
                       FeedUpload& upload) const {
  if (router_.peers()) {
    upload.parts.emplace_back(request).clear_commit();
    upload.part_bytes += request.SpaceUsedLong();
  }
  return upload.Add(request);
}

}  // namespace sketchd
