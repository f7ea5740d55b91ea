#include "server/service/partition_service.h"

#include <utility>

#include "proto/wire/names.h"
#include "server/service/query.h"
#include "server/service/selection.h"

namespace sketchd {

bool PartitionService::IsCurrent(ReadBarrier::Clock::time_point moment) const {
  return !partition_.is_shared() || partition_.barrier().HasPassed(moment);
}

Task PartitionService::CatchUp(ReadBarrier::Clock::time_point moment,
                               std::string_view name) {
  if (!partition_.is_shared()) co_return absl::OkStatus();
  if (!IsCurrent(moment)) {
    const absl::Status passed = co_await Until(
        [&](Done done) { partition_.barrier().Pass(std::move(done)); });
    // The log's thread must not be given a query to answer.
    co_await OnWorker(partition_.workers());
    SKETCHD_CO_RETURN_IF_ERROR(passed);
  }
  const ObjectPtr object = partition_.Find(name);
  if (!object || !object->has_changes_waiting()) co_return absl::OkStatus();
  co_return co_await AwaitTurn(*object);
}

Task PartitionService::AwaitReadable(ObjectPtr object) {
  for (bool waits = object && object->busy(); waits;
       waits = object->is_barred())
    SKETCHD_CO_RETURN_IF_ERROR(co_await AwaitTurn(*object));
  co_return absl::OkStatus();
}

Task PartitionService::AwaitTurn(Object& object) {
  const absl::Status status = co_await Until([&](Done done) {
    object.WhenTurn([done = std::move(done)]() mutable {
      done(absl::OkStatus());
      return Object::Turn::kEnded;
    });
  });
  co_await OnWorker(partition_.workers());
  co_return status;
}

Task PartitionService::Call(const v1::GetRequest& request,
                            v1::GetResponse& response) {
  SKETCHD_CO_RETURN_IF_ERROR(
      co_await AwaitReadable(partition_.Find(request.name())));
  LocalFinder finder(partition_);
  co_return RunGet(finder, request, response);
}

Task PartitionService::Call(const v1::QueryRequest& request,
                            v1::QueryResponse& response) {
  const uint64_t renaming = partition_.renaming();
  const bool names_one = request.names_size() == 1 && request.prefix().empty();
  const ObjectPtr object =
      names_one ? partition_.Find(request.names(0)) : nullptr;
  const bool is_quick = names_one && (object ? IsQuick(request, object->spec())
                                             : !request.has_similarity() &&
                                                   !request.has_overlap());
  if (is_quick) {
    SKETCHD_CO_RETURN_IF_ERROR(co_await AwaitReadable(object));
  } else {
    co_await OnWorker(workers_);
  }
  if (!object || !request.has_clusters()) {
    LocalFinder finder(partition_);
    co_return RunQuery(finder, budget_.workspace(), request, response);
  }
  // A write that waited at the gate would shut out other readers as long.
  absl::Status status;
  object->WhileUnchanged([&](const AnySketch&, Position) {
    HeldFinder finder(partition_, {{{request.names(0), object}}},
                      partition_.Now());
    status = partition_.StillHas(request.names(0), object, renaming)
                 ? RunQuery(finder, budget_.workspace(), request, response)
                 : WasMoved(request.names(0));
  });
  co_return status;
}

Task PartitionService::Write(std::string_view name, std::optional<RequestId> id,
                             Preparer prepare, Outcome& outcome) {
  SKETCHD_CO_RETURN_IF_ERROR(CheckRequestId(id));
  SKETCHD_CO_RETURN_IF_ERROR(wire::CheckName(name));
  GroupBuilder group(partition_, budget_, /*is_atomic=*/false);
  absl::StatusOr<Action> action = prepare(group.lease());
  Command command{id, name};
  std::optional<Outcome> refused;
  if (action.ok()) {
    command.action = *std::move(action);
    group.Add(std::move(command), 0);
  } else {
    SKETCHD_CO_RETURN_IF_ERROR(
        co_await group.Refuse(std::move(command), 0, action.status(), refused));
  }
  if (!refused) {
    SKETCHD_CO_RETURN_IF_ERROR(co_await Until([&](Done done) {
      group.Submit([done = std::move(done)]() mutable { done({}); });
    }));
    // What it carried may take long to free.
    co_await OnWorker(partition_.workers());
  }
  outcome = refused ? *refused : group.group().commands[0].outcomes[0];
  co_return outcome.status;
}

}  // namespace sketchd
