#include "client/blocklist_mirror.h"

#include <utility>

namespace sketchd::client {

using blocklist::Verdict;

BlocklistMirror::BlocklistMirror(Blocklist list, const MirrorOptions& options)
    : list_(std::move(list)),
      options_(options),
      thread_([this](const std::stop_token& stop) { KeepCurrent(stop); }) {}

void BlocklistMirror::KeepCurrent(const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any stopped;
  while (!stop.stop_requested()) {
    const Duration pause = Refresh().ok()
                               ? options_.refresh_every
                               : std::min<Duration>(options_.refresh_every,
                                                    std::chrono::seconds(1));
    stopped.wait_for(lock, stop, pause, [] { return false; });
  }
}

absl::Status BlocklistMirror::Refresh() {
  const std::lock_guard one_at_a_time(refresh_mutex_);
  const std::shared_ptr<const Copy> old = copy();
  auto next = std::make_shared<Copy>(
      Copy{old ? old->filter : blocklist::CompactFilter(), Clock::now()});
  // Or a server that is down would hold this up for the whole timeout.
  absl::Status status = list_.CheckReachable();
  if (status.ok()) status = list_.Pull(next->filter).status();

  const std::lock_guard lock(mutex_);
  if (status.ok()) copy_ = std::move(next);
  if (absl::IsNotFound(status) || absl::IsFailedPrecondition(status))
    copy_ = nullptr;
  return last_refresh_ = status;
}

blocklist::Verdicts BlocklistMirror::Check(const ItemList& urls) const {
  const Items all = urls.view();
  std::shared_ptr<const Copy> fresh = copy();
  if (fresh && Clock::now() - fresh->current_at > options_.max_age)
    fresh = nullptr;

  blocklist::Verdicts answer{std::vector(all.size(), Verdict::kUnconfirmed)};
  if (fresh) {
    answer.version = fresh->filter.version();
    fresh->filter.Screen(all, [&](size_t i, const blocklist::Screened& url) {
      if (!url.is_flagged())
        answer.verdicts[i] = url.valid ? Verdict::kClean : Verdict::kInvalid;
    });
  }
  std::vector<size_t> places;
  std::vector<std::string_view> flagged;
  for (size_t i = 0; i < all.size(); ++i) {
    if (answer.verdicts[i] != Verdict::kUnconfirmed) continue;
    places.push_back(i);
    flagged.push_back(all[i]);
  }
  if (flagged.empty()) return answer;

  Blocklist server = list_;
  server.set_timeout(options_.confirm_timeout);
  absl::StatusOr<blocklist::Verdicts> confirmed = server.Check(flagged);
  if (!confirmed.ok()) return answer;
  for (size_t i = 0; i < places.size(); ++i)
    answer.verdicts[places[i]] = confirmed->verdicts.at(i);
  answer.matches = std::move(confirmed->matches);
  for (blocklist::Match& match : answer.matches)
    match.index = places.at(match.index);
  if (!fresh) answer.version = confirmed->version;
  return answer;
}

std::shared_ptr<const BlocklistMirror::Copy> BlocklistMirror::copy() const {
  const std::lock_guard lock(mutex_);
  return copy_;
}

std::optional<Duration> BlocklistMirror::age() const {
  const std::shared_ptr<const Copy> current = copy();
  if (!current) return std::nullopt;
  return std::chrono::floor<Duration>(Clock::now() - current->current_at);
}

absl::Status BlocklistMirror::last_refresh() const {
  const std::lock_guard lock(mutex_);
  return last_refresh_;
}

}  // namespace sketchd::client
