#ifndef SKETCHD_SERVER_STORE_KEPT_UNIONS_H_
#define SKETCHD_SERVER_STORE_KEPT_UNIONS_H_

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "server/store/memory_budget.h"

namespace sketchd {

// Adds `source` to a union that starts out as none.
absl::Status AddToUnion(std::optional<AnySketch>& all, const AnySketch& source,
                        Instant now);

// A merge in an atomic group reads other sketches, and a snapshot may save
// those as they are later on. So a snapshot keeps the unions that were made
// while it ran, and replay takes them from there. Thread-safe.
class KeptUnions {
 public:
  explicit KeptUnions(MemoryBudget& budget) : memory_(budget) {}

  // The union for the command at `position`: the one that was kept, or else
  // what `unite` gives.
  absl::StatusOr<AnySketch> At(
      Position position, absl::FunctionRef<absl::StatusOr<AnySketch>()> unite);

  // Both drop what was kept.
  void StartKeeping() { Reset(true); }
  void StopKeeping() { Reset(false); }

  // Once the snapshot has saved its sketches.
  void Save(Writer& writer);
  void Load(Reader& reader);

 private:
  struct Kept {
    absl::Status status;
    std::string exported;
  };

  void Reset(bool is_keeping);

  std::mutex mutex_;
  std::atomic<bool> is_keeping_ = false;
  std::map<Position, Kept> kept_;
  Lease memory_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_KEPT_UNIONS_H_
