#include "server/store/digest.h"

#include "core/base/checksum.h"

namespace sketchd {

void Digests::Start(const Directory& directory, Position position, Job then) {
  // A sum, since the sketches finish in any order. The last of them ends it.
  const std::shared_ptr<std::atomic<uint64_t>> sum(
      new std::atomic<uint64_t>(),
      [this, position, then = std::make_shared<Job>(std::move(then))](
          std::atomic<uint64_t>* total) {
        {
          const std::lock_guard lock(mutex_);
          if (position > latest_.position) latest_ = {position, *total};
        }
        delete total;
        (*then)();
      });
  directory.ForEach([&](const std::string& name, const ObjectPtr& object) {
    object->WhenUnchanged(
        [sum, seed = Checksum(name, Checksum(Encode(object->expiry())))](
            const AnySketch& sketch, Position) {
          uint64_t checksum = seed;
          const auto add = [&](std::string_view piece) {
            checksum = Checksum(piece, checksum);
          };
          Writer writer(64 << 10, add);
          sketch.Save(writer);
          add(std::move(writer).Finish());
          *sum += checksum;
        });
  });
}

Digest Digests::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace sketchd
