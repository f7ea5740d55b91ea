#ifndef SKETCHD_PROTO_WIRE_BLOCKLIST_H_
#define SKETCHD_PROTO_WIRE_BLOCKLIST_H_

#include <optional>

#include "core/blocklist/blocklist.h"
#include "core/blocklist/feed_builder.h"
#include "sketchd/v1/blocklist_service.pb.h"

namespace sketchd::wire {

// None is unspecified.
absl::StatusOr<std::optional<blocklist::Scope>> ReadScope(int scope);
v1::Scope WriteScope(std::optional<blocklist::Scope> scope);
absl::StatusOr<blocklist::Own> ReadOwn(v1::OwnRules set);

// They may be of any length.
absl::StatusOr<Blocklist::Question> ReadUrls(const v1::Items& message);
void WriteVerdicts(const blocklist::Verdicts& verdicts,
                   v1::CheckAnswer& message);

void WriteCovers(std::span<const blocklist::Cover> covers,
                 v1::CheckAnswer& message);

v1::ListChange WriteChange(const blocklist::Changed& changed);
// Adds to what the response already reports.
void AddReport(const blocklist::FeedReport& report, v1::LoadResponse& response);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_BLOCKLIST_H_
