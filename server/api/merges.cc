// A merge unites its sources here, outside the log, and logs the union's bytes.

#include <optional>
#include <utility>

#include "core/base/text.h"
#include "server/api/api.h"
#include "server/api/selection.h"
#include "server/api/submission.h"

namespace sketchd {
namespace {

// A filter that turns out too full knows only the two that it was merging.
absl::Status WithTotal(const absl::Status& refusal,
                       std::vector<NamedObject> sources,
                       const ObjectPtr& destination) {
  if (destination) sources.push_back({"", destination});
  if (!absl::IsFailedPrecondition(refusal) || sources.size() <= 2) {
    return refusal;
  }
  uint64_t load = 0;
  for (const NamedObject& named : sources) {
    load += named.object->Read()->fill().load;
  }
  return FailedPrecondition("{} (all {} together need up to {})",
                            MessageOf(refusal), sources.size(),
                            FormatCount(load));
}

absl::StatusOr<AnySketch> Unite(const std::vector<NamedObject>& sources,
                                Allowance& allowance) {
  std::optional<AnySketch> all;
  uint64_t reserved = 0;
  absl::Status status;
  for (const NamedObject& source : sources) {
    source.object->WhileUnchanged([&](const AnySketch& sketch, Position) {
      const uint64_t bytes = sketch.stats().bytes;
      if (bytes > reserved) {
        status = allowance.Reserve(kCopiesInTransit *
                                   (bytes - std::exchange(reserved, bytes)));
      }
      if (!status.ok()) return;
      if (all) {
        status = all->Merge(sketch);
      } else {
        all = sketch.Clone();
      }
    });
    SKETCHD_RETURN_IF_ERROR(status);
  }
  return *std::move(all);
}

// The action points into `exported`.
absl::StatusOr<Action> Prepare(const Directory& directory,
                               const v1::MergeRequest& request,
                               Allowance& allowance, std::string& exported) {
  if (request.sources().empty()) {
    return InvalidArgument("a merge needs at least one source");
  }
  SKETCHD_ASSIGN_OR_RETURN(auto sources, Select(directory, request.sources(),
                                                "", request.skip_missing()));
  const NamedObject destination{request.destination(),
                                directory.Find(request.destination())};
  std::erase_if(sources, [&](const NamedObject& source) {
    return source.object == destination.object;
  });
  if (sources.empty()) {
    if (destination.object) return action::Merge{destination.object->spec()};
    return NotFound("neither {:?} nor any source exists", destination.name);
  }
  if (destination.object) {
    SKETCHD_RETURN_IF_ERROR(CheckCombinable(destination, sources.front()));
  }

  const absl::StatusOr<AnySketch> all = Unite(sources, allowance);
  if (!all.ok()) return WithTotal(all.status(), sources, destination.object);
  SKETCHD_RETURN_IF_ERROR(
      allowance.ReserveGrowth(destination, all->spec(), all->fill().load));
  exported = all->Export();
  return action::Merge{all->spec(), exported};
}

}  // namespace

void Api::Call(const v1::MergeRequest& request, v1::MergeResponse& response,
               Done done) {
  workers_.Post([&, done = std::move(done)]() mutable {
    Allowance allowance(allowances_);
    std::string exported;
    Submit(partition_,
           {request.destination(), RequestIdOf(request),
            Prepare(partition_.directory(), request, allowance, exported),
            std::move(allowance),
            [&](const Result& result) {
              response.set_created(result.created);
              *response.mutable_sketch() =
                  Describe(request.destination(), result.spec, result.stats);
            }},
           std::move(done));
  });
}

}  // namespace sketchd
