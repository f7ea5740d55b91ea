#include "server/store/backup.h"

#include <utility>

#include "core/base/envelope.h"
#include "server/store/snapshot.h"

namespace sketchd {
namespace {

constexpr Envelope kBackupEnvelope{"sketchdB", 1};

}  // namespace

absl::Status WriteBackup(Instant now, uint64_t stamp, const NextEntry& next,
                         const Consumer& send) {
  absl::Status status;
  const auto sink = [&](std::string_view piece) {
    if (status.ok()) status = send(piece);
  };
  kBackupEnvelope.Stream(sink, [&](Writer& writer) {
    writer.Put(now);
    writer.Put(stamp);
    while (status.ok()) {
      const absl::StatusOr<std::optional<Roster::Entry>> entry = next();
      status = entry.status();
      writer.Put(entry.ok() && entry->has_value());
      if (!entry.ok() || !entry->has_value()) break;
      writer.Put((*entry)->name);
      writer.Put((*entry)->expiry);
      (*entry)->object->UseOrCopy(
          UINT64_MAX,
          [&](const AnySketch& sketch, Position) { sketch.Save(writer); });
    }
  });
  return status;
}

absl::Status WriteBackup(Roster roster, const Consumer& send) {
  auto entry = roster.entries.begin();
  return WriteBackup(
      roster.now, roster.stamp,
      [&] {
        return entry == roster.entries.end()
                   ? std::nullopt
                   : std::optional(std::move(*entry++));
      },
      send);
}

absl::Status ReadBackup(std::string_view backup, Instant& now, uint64_t& stamp,
                        const TakeSketch& take) {
  constexpr std::string_view kImpossible = "a time is impossible";
  const absl::Status status = kBackupEnvelope.Open(backup, [&](Reader& reader) {
    reader.Get(now);
    reader.Expect(IsPossible(now), kImpossible);
    reader.Get(stamp);
    while (reader.Get<bool>()) {
      const auto name = reader.Get<std::string>();
      const auto expiry = reader.Get<Expiry>();
      reader.Expect(expiry.is_possible(), kImpossible);
      absl::StatusOr<AnySketch> sketch = AnySketch::Load(reader);
      if (sketch.ok()) reader.Fail(take(name, expiry, *std::move(sketch)));
    }
  });
  return absl::IsDataLoss(status)
             ? Annotate(status, "the bytes are not a whole backup")
             : status;
}

absl::StatusOr<Position> RestoreBackup(std::string_view backup,
                                       std::unique_ptr<SnapshotStore> store,
                                       MemoryBudget& budget) {
  SKETCHD_RETURN_IF_ERROR(budget.CheckCeiling(backup.size()));
  WorkerPool workers;
  State state{{budget, workers}};
  // They are numbered as if a log had created them.
  Position last = 1;
  SKETCHD_RETURN_IF_ERROR(ReadBackup(
      backup, state.now, state.stamp,
      [&](const std::string& name, const Expiry& expiry, AnySketch sketch) {
        const ObjectPtr object =
            new Object(std::move(sketch), ++last, state.resources);
        object->set_expiry(expiry);
        state.directory.Put(name, object);
        return absl::OkStatus();
      }));
  std::mutex unshared;
  SKETCHD_RETURN_IF_ERROR(
      Snapshots(std::move(store))
          .Save({last, last + 1}, state, std::unique_lock(unshared)));
  return last + 1;
}

}  // namespace sketchd
