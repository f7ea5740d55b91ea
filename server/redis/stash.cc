#include "server/redis/stash.h"

#include <utility>

#include "absl/random/random.h"
#include "server/redis/errors.h"

namespace sketchd::redis {

// From a random start, so that a cursor from another server, or from before a
// restart, is not mistaken for one of these. JavaScript's integers end at 2^53.
Stash::Stash()
    : last_number_(
          absl::Uniform<uint64_t>(absl::BitGen(), 0, uint64_t{1} << 52)) {}

uint64_t Stash::CursorFor(const std::string& page_token, uint64_t previous) {
  constexpr size_t kMostCursors = 20'000;
  const std::lock_guard lock(mutex_);
  // A scan keeps two, so that its last command can be sent again.
  if (const auto used = cursors_.find(previous); used != cursors_.end())
    cursors_.erase(used->second.previous);
  if (page_token.empty()) return 0;
  if (cursors_.size() == kMostCursors) cursors_.erase(cursors_.begin());
  cursors_[++last_number_] = {page_token, previous};
  return last_number_;
}

absl::StatusOr<std::string> Stash::TokenFor(uint64_t cursor) {
  if (cursor == 0) return "";
  const std::lock_guard lock(mutex_);
  if (const auto found = cursors_.find(cursor); found != cursors_.end())
    return found->second.page_token;
  return RedisError(
      "ERR invalid cursor: it is too old, or from another server or an earlier "
      "run; start again from 0");
}

uint64_t Stash::NewDumpNumber() {
  const std::lock_guard lock(mutex_);
  return ++last_number_;
}

void Stash::Put(DumpKey key, Transfer dump) {
  const std::lock_guard lock(mutex_);
  dumps_.erase(key);
  dumps_.emplace(std::move(key), Dump{std::move(dump), Clock::now()});
}

absl::StatusOr<Transfer> Stash::Take(const DumpKey& key) {
  const std::lock_guard lock(mutex_);
  auto node = dumps_.extract(key);
  if (node) return std::move(node.mapped().transfer);
  return RedisError(
      "ERR no dump is at that iterator: its chunks must go in order, to one "
      "server, within a minute of each other, and cannot be Redis's");
}

void Stash::DropAbandonedDumps() {
  const std::lock_guard lock(mutex_);
  std::erase_if(dumps_, [](const auto& one) {
    return Clock::now() - one.second.used > std::chrono::minutes(1);
  });
}

}  // namespace sketchd::redis
