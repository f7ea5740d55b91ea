#include "server/service/combiner.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace sketchd {
namespace {

// The log's thread may be the one that starts a batch, so each stays small.
constexpr size_t kMostItemsOfAMember = 32;
constexpr size_t kMostBytesOfAMember = 16 << 10;
constexpr size_t kEnoughItemsTogether = 2'048;

size_t SizeOf(const Batch& batch) {
  return std::max(
      batch.operations.size(),
      batch.items.size() + batch.hashes.size() + batch.values.size());
}

}  // namespace

bool Combiner::Takes(const Batch& batch) {
  const auto is_like_the_first = [&](const Operation& operation) {
    return operation.is_edit() && !operation.message &&
           operation.malformed.ok() &&
           operation.name == batch.operations[0].name;
  };
  return !batch.is_atomic && !batch.request && !batch.operations.empty() &&
         SizeOf(batch) <= kMostItemsOfAMember &&
         batch.weights.size() <= kMostItemsOfAMember &&
         std::ranges::all_of(batch.operations, is_like_the_first) &&
         std::ranges::fold_left(
             std::views::transform(batch.items, std::ranges::size), size_t{0},
             std::plus()) <= kMostBytesOfAMember;
}

void Combiner::Join(const Caller& caller, Batch& batch, Done done) {
  const std::tuple<std::string_view, const Caller::Digest&, bool> key(
      batch.operations[0].name, caller.digest(), caller.is_forwarded());
  std::unique_lock lock(mutex_);
  auto queue = queues_.find(key);
  const bool is_idle = queue == queues_.end();
  if (is_idle) queue = queues_.try_emplace(Queues::key_type(key)).first;
  queue->second.push_back({&caller, &batch, std::move(done)});
  lock.unlock();
  if (is_idle) ServeUntilNoneWait(queue)([](const absl::Status& /*ok*/) {});
}

// Once the last member is done, the combiner may be gone.
Task Combiner::ServeUntilNoneWait(Queues::iterator queue) {
  Batch all;
  Members served;
  absl::Status status;
  const auto tell_the_served = [&] {
    for (Member& member : served) member.done(status);
  };
  for (Members next; !(next = TakeSome(queue)).empty();
       served = std::move(next)) {
    // The log gets the next batch before the last one's replies are written.
    status = co_await Until([&](Done done) {
      ServeTogether(next, all)(std::move(done));
      tell_the_served();
    });
  }
  tell_the_served();
  co_return absl::OkStatus();
}

Combiner::Members Combiner::TakeSome(Queues::iterator queue) {
  const std::lock_guard lock(mutex_);
  std::deque<Member>& waiting = queue->second;
  Members some;
  for (size_t size = 0; !waiting.empty() && size < kEnoughItemsTogether;
       waiting.pop_front())
    size += SizeOf(*some.emplace_back(std::move(waiting.front())).batch);
  if (some.empty()) queues_.erase(queue);
  return some;
}

Task Combiner::ServeTogether(const Members& members, Batch& all) {
  if (members.size() == 1)
    co_return co_await serve_(*members[0].caller, *members[0].batch);
  all.Clear();
  for (const Member& member : members) all.Append(*member.batch);
  // A refusal must be judged on all that was acknowledged before any of them.
  const Member& latest = *std::ranges::max_element(
      members, {},
      [](const Member& member) { return member.caller->arrived(); });
  const absl::Status status = co_await serve_(*latest.caller, all);
  for (auto next = std::make_move_iterator(all.answers.begin());
       const Member& member : members) {
    const auto count = std::ssize(member.batch->operations);
    member.batch->answers.assign(next, next + count);
    next += count;
  }
  co_return status;
}

}  // namespace sketchd
