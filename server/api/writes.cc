// The writes that are quick to prepare, and so stay on the caller's thread.

#include <utility>

#include "proto/wire/kind.h"
#include "proto/wire/names.h"
#include "proto/wire/spec.h"
#include "server/api/api.h"
#include "server/api/selection.h"
#include "server/api/submission.h"

namespace sketchd {
namespace {

// The resolved spec, unless `existing` is there and has another.
absl::StatusOr<AnySpec> SpecToCreate(const std::string& name,
                                     const v1::Spec& message,
                                     const ObjectPtr& existing) {
  SKETCHD_ASSIGN_OR_RETURN(AnySpec spec, wire::ReadSpec(message));
  SKETCHD_ASSIGN_OR_RETURN(spec, Resolve(spec));
  if (existing && existing->spec() != spec) {
    return SpecConflict(name, existing->spec(), spec);
  }
  return spec;
}

absl::StatusOr<Action> Prepare(const Directory& directory,
                               const v1::CreateRequest& request,
                               Allowance& allowance) {
  const ObjectPtr existing = directory.Find(request.name());
  SKETCHD_ASSIGN_OR_RETURN(
      const AnySpec spec,
      SpecToCreate(request.name(), request.spec(), existing));
  if (!existing)
    SKETCHD_RETURN_IF_ERROR(allowance.ReserveGrowth({request.name()}, spec, 0));
  return action::Create{spec};
}

absl::StatusOr<Action> Prepare(const Directory& directory,
                               const v1::AddRequest& request,
                               Allowance& allowance) {
  const ObjectPtr object = directory.Find(request.name());
  if (!object && !request.has_create()) return NoSuchSketch(request.name());
  SKETCHD_ASSIGN_OR_RETURN(
      const AnySpec spec,
      request.has_create()
          ? SpecToCreate(request.name(), request.create(), object)
          : object->spec());

  if (!request.kind().empty() && request.kind() != KindName(spec)) {
    return FailedPrecondition("{:?} is of kind {}, not {:?}", request.name(),
                              KindName(spec), request.kind());
  }

  return VisitKind(
      spec, [&]<class S>(const auto& typed) -> absl::StatusOr<Action> {
        SKETCHD_ASSIGN_OR_RETURN(auto input,
                                 wire::Kind<S>::ReadInput(typed, request));
        SKETCHD_ASSIGN_OR_RETURN(const uint64_t load, S::LoadOf(typed, input));
        SKETCHD_RETURN_IF_ERROR(
            allowance.ReserveGrowth({request.name(), object}, spec, load));
        return action::Add{
            spec, request.has_create(),
            AnyInput(std::in_place_index<kKindIndex<S>>, std::move(input))};
      });
}

absl::StatusOr<Action> Prepare(const v1::RenameRequest& request) {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(request.new_name()));
  return action::Rename{request.new_name(), request.replace()};
}

void Respond(const Result& result, v1::AddResponse& response) {
  response.set_created(result.created);
  response.set_error(result.stats.error);
  if (!result.receipt) return;
  VisitKind(*result.receipt, [&]<class S>(const auto& receipt) {
    wire::Kind<S>::WriteReceipt(receipt, response);
  });
}

}  // namespace

void Api::Call(const v1::CreateRequest& request, v1::CreateResponse& response,
               Done done) {
  Allowance allowance(allowances_);
  Submit(partition_,
         {request.name(), RequestIdOf(request),
          Prepare(partition_.directory(), request, allowance),
          std::move(allowance),
          [&](const Result& result) {
            response.set_created(result.created);
            *response.mutable_sketch() =
                Describe(request.name(), result.spec, result.stats);
          }},
         std::move(done));
}

void Api::Call(const v1::AddRequest& request, v1::AddResponse& response,
               Done done) {
  Allowance allowance(allowances_);
  Submit(partition_,
         {request.name(), RequestIdOf(request),
          Prepare(partition_.directory(), request, allowance),
          std::move(allowance),
          [&](const Result& result) { Respond(result, response); }},
         std::move(done));
}

void Api::Call(const v1::RenameRequest& request,
               v1::RenameResponse& /*response*/, Done done) {
  Submit(partition_,
         {request.name(), RequestIdOf(request), Prepare(request),
          Allowance(allowances_)},
         std::move(done));
}

void Api::Call(const v1::DeleteRequest& request,
               v1::DeleteResponse& /*response*/, Done done) {
  Submit(partition_,
         {request.name(), RequestIdOf(request), action::Delete(),
          Allowance(allowances_)},
         std::move(done));
}

void Api::Call(const v1::SnapshotRequest& /*request*/,
               v1::SnapshotResponse& response, Done done) {
  const auto snapshot = [&] {
    SKETCHD_RETURN_IF_ERROR(partition_.Snapshot());
    response.set_position(partition_.progress().snapshot);
    return absl::OkStatus();
  };
  RunOnWorker(snapshot, std::move(done));
}

}  // namespace sketchd
