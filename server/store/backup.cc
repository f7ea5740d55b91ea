#include "server/store/backup.h"

#include <utility>

#include "core/base/envelope.h"
#include "server/store/snapshot.h"

namespace sketchd {
namespace {

constexpr Envelope kBackupEnvelope{"sketchdB", 1};

// Numbers the sketches as if a log had created them, and returns the last.
Position ReadBackup(Reader& reader, State& state) {
  constexpr std::string_view kImpossible = "a time is impossible";
  reader.Fail(state.resources.budget.CheckCeiling(reader.remaining()));
  reader.Get(state.now);
  reader.Expect(IsPossible(state.now), kImpossible);
  reader.Get(state.stamp);
  Position position = 1;
  reader.ForEach([&] {
    const auto name = reader.Get<std::string>();
    const auto expiry = reader.Get<Expiry>();
    reader.Expect(expiry.is_possible(), kImpossible);
    absl::StatusOr<AnySketch> sketch = AnySketch::Load(reader);
    if (!sketch.ok()) return;
    const ObjectPtr object =
        new Object(*std::move(sketch), ++position, state.resources);
    object->set_expiry(expiry);
    state.directory.Put(name, object);
  });
  return position;
}

}  // namespace

absl::Status WriteBackup(Roster roster, const Consumer& send) {
  absl::Status status;
  const auto sink = [&](std::string_view piece) {
    if (status.ok()) status = send(piece);
  };
  kBackupEnvelope.Stream(sink, [&](Writer& writer) {
    writer.Put(roster.now);
    writer.Put(roster.stamp);
    writer.Put(uint64_t{roster.entries.size()});
    for (Roster::Entry& entry : roster.entries) {
      if (!status.ok()) break;
      writer.Put(entry.name);
      writer.Put(entry.expiry);
      std::exchange(entry.object, nullptr)
          ->UseOrCopy(UINT64_MAX, [&](const AnySketch& sketch, Position) {
            sketch.Save(writer);
          });
    }
  });
  return status;
}

absl::StatusOr<Position> RestoreBackup(std::string_view backup,
                                       std::unique_ptr<SnapshotStore> store,
                                       MemoryBudget& budget) {
  WorkerPool workers;
  State state{{budget, workers}};
  Position last = 0;
  const absl::Status read = kBackupEnvelope.Open(
      backup, [&](Reader& reader) { last = ReadBackup(reader, state); });
  if (absl::IsDataLoss(read))
    return Annotate(read, "the bytes are not a whole backup");
  SKETCHD_RETURN_IF_ERROR(read);

  std::mutex unshared;
  SKETCHD_RETURN_IF_ERROR(
      Snapshots(std::move(store))
          .Save({last, last + 1}, state, std::unique_lock(unshared)));
  return last + 1;
}

}  // namespace sketchd
