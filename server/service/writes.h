// From a batch's writes to commands, and from their outcomes to answers.

#ifndef SKETCHD_SERVER_SERVICE_WRITES_H_
#define SKETCHD_SERVER_SERVICE_WRITES_H_

#include "server/service/batch.h"
#include "server/service/group_builder.h"

namespace sketchd {

// The last `create` that an add had, and what it came to. Working that out
// takes longer than the add.
struct LastCreate {
  std::string_view bytes;
  std::optional<SketchSpec> spec;
};

// Each checks a write, covers it with the group's lease, and fills in the
// command, which has its name.
absl::Status PrepareEdit(const Batch& batch, Run run, GroupBuilder& group,
                         LastCreate& last_create, Command& command);
// A create, update, rename or delete, or a merge in an atomic batch.
absl::Status PrepareWrite(const v1::Operation& operation, GroupBuilder& group,
                          Command& command);
absl::Status PrepareMerge(const v1::MergeRequest& request, GroupBuilder& group,
                          Command& command);

// Whether it is a merge that must be in an atomic group.
bool IsOneStepMerge(const Operation& operation);

// Turns the outcome of a write into its answer.
void AnswerWrite(const Operation& operation, const Share& share,
                 Answer& answer);

// The resolved spec, unless the name is taken by one that differs.
absl::StatusOr<SketchSpec> SpecToCreate(std::string_view name,
                                        const v1::Spec& message,
                                        const SketchSpec* existing);

// OUT_OF_RANGE for a time that is not after `now`.
absl::StatusOr<ExpiryRule> ReadExpiry(const v1::Expiry& message, Instant now);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_WRITES_H_
