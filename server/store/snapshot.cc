#include "server/store/snapshot.h"

#include <algorithm>
#include <utility>

namespace sketchd {
namespace {

void Restore(State& state, const std::string& name, Position position,
             AnySketch saved) {
  auto object =
      std::make_shared<Object>(saved.spec(), state.budget, state.workers);
  object->Apply({position, true,
                 [saved = std::move(saved)](auto& sketch) mutable {
                   sketch = std::move(saved);
                   return Outcome();
                 },
                 [](const Outcome&) {}});
  state.directory.Put(name, std::move(object));
}

}  // namespace

void WriteSnapshot(SnapshotStart start, const State& state,
                   std::mutex& apply_mutex, Writer& writer) {
  writer.Put(start.header);

  // Sorted so that equal states give equal bytes.
  std::ranges::sort(start.objects, {}, &NamedObject::name);
  writer.Put(uint64_t{start.objects.size()});
  for (auto& [name, object] : start.objects) {
    writer.Put(name);
    std::exchange(object, nullptr)
        ->WhileUnchanged([&](const AnySketch& sketch, Position position) {
          writer.Put(position);
          sketch.Save(writer);
        });
  }
  start.requests.Save(writer);

  // Replay cannot work out the reply to a command that it skips. A reply that
  // the table has dropped by now is not needed: replay will drop it too.
  std::unique_lock lock(apply_mutex);
  const auto replies = state.requests.RepliesAfter(start.header.position);
  lock.unlock();
  writer.Put(uint64_t{replies.size()});
  for (const auto& [position, reply] : replies) {
    writer.Put(position);
    writer.Put(reply->Wait());
  }
}

SnapshotHeader ReadSnapshot(Reader& reader, State& state) {
  const auto header = reader.Get<SnapshotHeader>();
  reader.ForEach([&] {
    const auto name = reader.Get<std::string>();
    const auto position = reader.Get<Position>();
    absl::StatusOr<AnySketch> sketch = AnySketch::Load(reader);
    if (sketch.ok()) Restore(state, name, position, *std::move(sketch));
  });
  state.requests.Load(reader);
  reader.ForEach([&] {
    const auto position = reader.Get<Position>();
    reader.Get(state.saved_outcomes[position]);
  });
  return header;
}

}  // namespace sketchd
