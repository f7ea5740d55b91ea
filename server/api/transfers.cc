// Export and import.

#include <utility>

#include "server/api/api.h"
#include "server/api/selection.h"
#include "server/api/submission.h"

namespace sketchd {
namespace {

// Loads the sketch once, only to check it, so that apply cannot fail on it.
absl::StatusOr<Action> Prepare(const v1::ImportCommit& commit,
                               std::string_view exported,
                               Allowance& allowance) {
  SKETCHD_RETURN_IF_ERROR(allowance.Reserve(
      (kCopiesInTransit - 1) * exported.size() + kSketchOverheadBytes));
  SKETCHD_ASSIGN_OR_RETURN(const AnySketch sketch, AnySketch::Import(exported));
  return action::Import{sketch.spec(), exported, commit.replace()};
}

}  // namespace

absl::Status Transfer::Append(std::string_view chunk) {
  SKETCHD_RETURN_IF_ERROR(memory.Grow(chunk.size()));
  bytes += chunk;
  return absl::OkStatus();
}

void Api::Export(const v1::ExportRequest& request, Transfer& download,
                 Done done) {
  // A copy, so that a slow reader does not hold up writes.
  const auto copy = [&] {
    SKETCHD_ASSIGN_OR_RETURN(const ObjectPtr object,
                             Lookup(partition_.directory(), request.name()));
    absl::Status status;
    object->WhileUnchanged([&](const AnySketch& sketch, Position) {
      status = download.memory.Grow(sketch.stats().bytes);
      if (status.ok()) download.bytes = sketch.Export();
    });
    return status;
  };
  RunOnWorker(copy, std::move(done));
}

void Api::Import(const v1::ImportCommit& commit, Transfer upload,
                 v1::ImportResponse& response, Done done) {
  workers_.Post(
      [&, upload = std::move(upload), done = std::move(done)]() mutable {
        Allowance allowance(allowances_);
        Submit(partition_,
               {commit.name(), RequestIdOf(commit),
                Prepare(commit, upload.bytes, allowance), std::move(allowance),
                [&](const Result& result) {
                  *response.mutable_sketch() =
                      Describe(commit.name(), result.spec, result.stats);
                }},
               std::move(done));
      });
}

}  // namespace sketchd
