#include "server/store/snapshot.h"

#include <algorithm>
#include <utility>

namespace sketchd {
namespace {

void Restore(State& state, const std::string& name, const Expiry& expiry,
             Position position, AnySketch saved) {
  auto object =
      std::make_shared<Object>(saved.spec(), state.budget, state.workers);
  object->Apply({position, true,
                 [saved = std::move(saved)](auto& sketch) mutable {
                   sketch = std::move(saved);
                   return Outcome();
                 },
                 [](const Outcome&) {}});
  object->set_expiry(expiry);
  state.directory.Put(name, std::move(object));
}

}  // namespace

SnapshotStart::SnapshotStart(const SnapshotHeader& header, const State& state)
    : header(header), requests(state.requests) {
  for (NamedObject& named : state.directory.All()) {
    const Expiry expiry = named.object->expiry();
    objects.push_back({std::move(named), expiry});
  }
}

void WriteSnapshot(SnapshotStart start, const State& state,
                   std::mutex& apply_mutex, Writer& writer) {
  writer.Put(start.header);

  // Sorted so that equal states give equal bytes.
  std::ranges::sort(start.objects, {}, [](const auto& entry) -> const auto& {
    return entry.named.name;
  });
  writer.Put(uint64_t{start.objects.size()});
  for (auto& [named, expiry] : start.objects) {
    writer.Put(named.name);
    writer.Put(expiry);
    std::exchange(named.object, nullptr)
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
  state.now = header.now;
  state.stamp = header.stamp;
  reader.ForEach([&] {
    const auto name = reader.Get<std::string>();
    const auto expiry = reader.Get<Expiry>();
    const auto position = reader.Get<Position>();
    absl::StatusOr<AnySketch> sketch = AnySketch::Load(reader);
    if (sketch.ok()) Restore(state, name, expiry, position, *std::move(sketch));
  });
  state.requests.Load(reader);
  reader.ForEach([&] {
    const auto position = reader.Get<Position>();
    reader.Get(state.saved_outcomes[position]);
  });
  return header;
}

}  // namespace sketchd
