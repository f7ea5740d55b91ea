#include "server/service/publisher.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "server/safe_browsing/messages.h"
#include "server/service/selection.h"
#include "server/store/pause.h"

namespace sketchd {

using safe_browsing::Edition;
using safe_browsing::SharedBytes;

void Publisher::Start(const PublishOptions& options) {
  host_rules_ = options.host_rules;
  for (const auto& [name, list] : options.lists)
    series_.emplace_back(name, list, Lease(budget_));
  if (series_.empty()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    do {
      for (Series& series : series_) Refresh(series);
      has_looked_ = true;
    } while (Pause(stop, std::chrono::seconds(1)));
  });
}

std::optional<Blocklist> Publisher::CopyOfList(const Series& series) const {
  const Router::Holder holder =
      router_.HolderOf(router_.PartitionOf(series.list));
  if (!holder) return std::nullopt;
  const auto object = LookupBlocklist(holder->partition(), series.list);
  if (object.ok()) return *(*object)->Read()->As<Blocklist>();
  if (absl::IsUnavailable(object.status())) return std::nullopt;
  if (const EditionPtr last = series.current;
      !last || last->list_version() != 0)
    spdlog::warn("{} is published empty: {}", series.name,
                 MessageOf(object.status()));
  return *Blocklist::Create({});
}

// Its memory is taken within the budget or not, since browsers must hear of
// what has been loaded.
void Publisher::Refresh(Series& series) {
  // For an index, the prefixes, a copy of those for the checksum, and an
  // update.
  constexpr uint64_t kPassingBytesPerRule = 20;
  EditionPtr edition = series.current;
  const std::optional<Blocklist> list = CopyOfList(series);
  if (list &&
      (!edition || edition->list_version() != list->filter().version())) {
    series.memory.Set(series.memory.bytes() +
                      kPassingBytesPerRule * list->stats().items);
    const EditionPtr last = std::exchange(
        edition, std::make_shared<Edition>(series.name, *list, host_rules_,
                                           edition.get()));
    series.current = edition;
    if (last) series.in_transit.append_range(last->updates());
  }
  std::erase_if(series.in_transit, [](const SharedBytes& update) {
    return update.use_count() == 1;
  });
  uint64_t bytes = 0;
  for (const SharedBytes& update : series.in_transit) bytes += update->size();
  series.bytes_in_transit = bytes;
  series.memory.Set(bytes + (edition ? edition->bytes() : 0));
}

absl::StatusOr<Publisher::EditionPtr> Publisher::Series::Current() const {
  if (EditionPtr edition = current) return edition;
  return Unavailable("{} is not published yet; try again", name);
}

absl::StatusOr<SharedBytes> Publisher::UpdateFor(
    const Grants& grants, const std::string& name,
    std::span<const std::string> versions) const {
  constexpr size_t kSmallBytes = 64 << 10;
  const auto series = std::ranges::find(series_, name, &Series::name);
  if (series == series_.end()) {
    static const Blocklist& empty = *new auto(*Blocklist::Create({}));
    return Edition(name, empty, host_rules_, nullptr).UpdateFor(versions);
  }
  SKETCHD_RETURN_IF_ERROR(grants.Check(Right::kRead, series->list));
  SKETCHD_ASSIGN_OR_RETURN(const EditionPtr edition, series->Current());
  SharedBytes update = edition->UpdateFor(versions);
  // Slow clients of a list that keeps changing would hold ever more memory.
  if (update->size() > kSmallBytes &&
      series->bytes_in_transit > budget_.limit() / 8)
    return Unavailable("too many versions of {} are being sent; try again",
                       name);
  return update;
}

absl::StatusOr<std::string> Publisher::Search(
    const Grants& grants,
    std::span<const safe_browsing::Prefix> prefixes) const {
  safe_browsing::Threats threats;
  absl::Status refusal;
  bool may_read_any = false;
  for (const Series& series : series_) {
    refusal = grants.Check(Right::kRead, series.list);
    if (!refusal.ok()) continue;
    may_read_any = true;
    SKETCHD_ASSIGN_OR_RETURN(const EditionPtr edition, series.Current());
    for (const safe_browsing::Prefix prefix : prefixes) {
      for (const safe_browsing::FullHash& hash : edition->Find(prefix))
        threats[hash].insert(*safe_browsing::ThreatOf(series.name));
    }
  }
  if (!may_read_any) SKETCHD_RETURN_IF_ERROR(refusal);
  return WriteSearchResponse(threats);
}

void Publisher::Describe(const std::string& list,
                         v1::ListSourcesResponse& response) const {
  for (const Series& series : series_) {
    const EditionPtr edition = series.current;
    if (series.list != list || !edition) continue;
    const safe_browsing::Counts counts = edition->counts();
    v1::Publication& publication = *response.add_publications();
    publication.set_name(series.name);
    publication.set_version(edition->list_version());
    publication.set_published(counts[safe_browsing::kPublished]);
    publication.set_in_part(counts[safe_browsing::kInPart]);
    publication.set_too_wide(counts[safe_browsing::kTooWide]);
    publication.set_inexpressible(counts[safe_browsing::kInexpressible]);
    publication.set_allowed(counts[safe_browsing::kAllowed]);
    publication.set_ignored_exceptions(edition->ignored_exceptions());
    publication.set_bytes(edition->bytes() + series.bytes_in_transit);
  }
}

}  // namespace sketchd
