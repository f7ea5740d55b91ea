#include "server/service/batch_reads.h"

#include <bit>

#include "core/base/text.h"
#include "server/service/query.h"
#include "server/service/selection.h"

namespace sketchd {
namespace {

absl::Status CheckFoundAll(const Read& read) {
  if (!read.selection || !read.selection->is_past_the_limit)
    return absl::OkStatus();
  return ResourceExhausted(
      "the batch's prefixes have matched {} sketches; ask the rest in another",
      FormatCount(Read::Selection::kMostFound));
}

size_t BytesOf(const Answer& answer) {
  if (answer.message) return answer.message->ByteSizeLong();
  size_t bytes = answer.flags.size();
  for (const uint64_t count : answer.report.counts)
    bytes += std::bit_width(count | 1) / 7 + 1;
  return bytes;
}

uint64_t BytesTouched(Run run, const GroupBuilder& group) {
  if (!run[0].message) return sizeof(Hash) * run.size() * run[0].items.count;
  const auto [object, spec] = group.Find(run[0].name);
  const v1::QueryRequest& query = run[0].message->query();
  if (run[0].is_wide || (spec && !IsQuick(query, *spec)))
    return kQuickBytes + 1;
  return run[0].message->ByteSizeLong() + (object ? object->bytes() : 0);
}

}  // namespace

Read::Selection SelectionOf(const Operation& operation) {
  Read::Selection selection{.most_under_prefix = wire::kMaxSketchesInUnion + 1};
  if (!operation.message) return selection;
  const auto add = [&](const auto& names, const std::string& prefix) {
    selection.names.append_range(names);
    if (!prefix.empty()) selection.prefixes.push_back(prefix);
  };
  const v1::QueryRequest& query = operation.message->query();
  add(query.names(), query.prefix());
  add(query.similarity().names(), query.similarity().prefix());
  add(query.overlap().minus(), "");
  add(operation.message->merge().sources(), "");
  if (operation.message->has_rename())
    selection.names.push_back(operation.message->rename().new_name());
  return selection;
}

bool BatchReads::TryInPlace(Run run, Partition& partition) {
  const uint64_t renaming = partition.renaming();
  const ObjectPtr object = partition.Find(run[0].name);
  // In a cluster, another server may have acknowledged such a change.
  if (object && partition.is_shared() && !run[0].allow_stale &&
      object->has_changes_waiting())
    return false;
  const auto view = object ? object->TryRead() : std::nullopt;
  if ((object && !view) || !partition.StillHas(run[0].name, object, renaming))
    return false;
  AnswerPlainly(run, partition, object);
  return true;
}

Task BatchReads::AnswerAlone(const Operation& read, PartitionService& holder) {
  Partition& partition = holder.partition();
  while (!read.message) {
    const uint64_t renaming = partition.renaming();
    const ObjectPtr object = partition.Find(read.name);
    SKETCHD_CO_RETURN_IF_ERROR(co_await holder.AwaitReadable(object));
    const auto view = object ? std::optional(object->Read()) : std::nullopt;
    if (!partition.StillHas(read.name, object, renaming)) continue;
    AnswerPlainly({&read, 1}, partition, object);
    co_return absl::OkStatus();
  }
  SKETCHD_CO_RETURN_IF_ERROR(CheckRoom(read));
  v1::OperationResult& result = batch_.NewResultFor(read);
  const absl::Status status = co_await (
      read.message->has_get()
          ? holder.Call(read.message->get(), *result.mutable_get())
          : holder.Call(read.message->query(), *result.mutable_query()));
  TakeRoom({&read, 1});
  co_return status;
}

absl::Status BatchReads::AnswerFrom(Finder& finder, const Operation& read) {
  SKETCHD_RETURN_IF_ERROR(CheckRoom(read));
  v1::OperationResult& result = batch_.NewResultFor(read);
  const absl::Status status =
      read.message->has_get()
          ? RunGet(finder, read.message->get(), *result.mutable_get())
          : RunQuery(finder, workspace_, read.message->query(),
                     *result.mutable_query());
  TakeRoom({&read, 1});
  return status;
}

void BatchReads::Ride(Run run, GroupBuilder& group) {
  Read read{.name = run[0].name, .bytes_touched = BytesTouched(run, group)};
  if (run[0].is_wide)
    read.selection = std::make_unique<Read::Selection>(SelectionOf(run[0]));
  // Indexes keep the function so small that it allocates nothing.
  read.answer = [this, &partition = group.partition(),
                 first = static_cast<uint32_t>(batch_.IndexOf(run[0])),
                 size = static_cast<uint32_t>(run.size())](const Read& placed,
                                                           Instant now) {
    AnswerAtItsPlace({&batch_.operations[first], size}, partition, placed, now);
  };
  group.Add(std::move(read));
}

void BatchReads::AnswerAtItsPlace(Run run, Partition& partition,
                                  const Read& read, Instant now) {
  if (!run[0].message) return AnswerPlainly(run, partition, read.object, now);
  const NamedObject one{std::string(read.name), read.object};
  HeldFinder finder(
      partition,
      read.selection ? std::span(read.selection->found) : std::span(&one, 1),
      now);
  if (batch_.FailIf(CheckFoundAll(read), run) ||
      batch_.FailIf(AnswerFrom(finder, run[0]), run))
    return;
  // Apply has gone on, and may have changed it.
  if (run[0].message->has_get())
    WriteExpiry(
        read.expiry,
        *batch_.AnswerTo(run[0]).message->mutable_get()->mutable_sketch());
}

void BatchReads::AnswerPlainly(Run run, Partition& partition,
                               const ObjectPtr& object,
                               std::optional<Instant> now) {
  if (batch_.FailIf(CheckRoom(run[0]), run) ||
      batch_.FailIf(CheckReadable(partition, run[0].name, object), run))
    return;
  if (!run[0].peek) partition.NoteUse(run[0].name, object);
  if (!now && object->spec().window) now = partition.Now();
  AnswerItems(batch_, run, object->spec(), *object->sketch(),
              now.value_or(Instant()));
  TakeRoom(run);
}

absl::Status BatchReads::CheckRoom(const Operation& read) const {
  if (read.method != v1::Operation::kQuery ||
      answer_bytes_ <= wire::kMaxMessageBytes)
    return absl::OkStatus();
  return ResourceExhausted(
      "the batch's answers have passed {}; ask the rest in another",
      FormatBytes(wire::kMaxMessageBytes));
}

void BatchReads::TakeRoom(Run answered) {
  constexpr size_t kWorthCharging = 64 << 10;
  if (batch_.operations.size() == 1) return;
  size_t bytes = 0;
  for (const Answer& answer : batch_.AnswersTo(answered))
    bytes += BytesOf(answer);
  const size_t before = answer_bytes_.fetch_add(bytes);
  const size_t steps =
      (before + bytes) / kWorthCharging - before / kWorthCharging;
  if (steps == 0) return;
  const std::lock_guard lock(share_mutex_);
  share_.Set(share_.bytes() + steps * kWorthCharging);
}

}  // namespace sketchd
