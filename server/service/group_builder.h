#ifndef SKETCHD_SERVER_SERVICE_GROUP_BUILDER_H_
#define SKETCHD_SERVER_SERVICE_GROUP_BUILDER_H_

#include <map>
#include <optional>
#include <vector>

#include "server/service/task.h"
#include "server/store/partition.h"

namespace sketchd {

// INVALID_ARGUMENT if a write has an id that is not allowed.
absl::Status CheckRequestId(const std::optional<RequestId>& id,
                            size_t writes = 1);

// A group in the making, with the memory that it may need. It must live until
// the group is done.
class GroupBuilder {
 public:
  // A name, as the commands so far will leave it if they succeed.
  struct Sighting {
    ObjectPtr object;                  // Null if it is yet to be created.
    const SketchSpec* spec = nullptr;  // Null if there is no such sketch.
  };

  struct Size {
    uint64_t load = 0;
    uint64_t bytes = 0;
  };

  // Of a command that the builder added itself.
  static constexpr size_t kNoTag = SIZE_MAX;

  GroupBuilder(Partition& partition, MemoryBudget& budget, bool is_atomic);

  Partition& partition() const { return partition_; }
  Lease& lease() { return lease_; }
  const Group& group() const { return group_; }
  bool changes_names() const { return !foreseen_.empty(); }
  // Whether it should go to the log before it takes more.
  bool is_full() const;

  Sighting Find(std::string_view name) const;
  // As apply's, with the names as Find gives them.
  absl::StatusOr<SketchSpec> SpecAfter(const action::Combine& combine,
                                       std::string_view destination) const;

  // For an atomic group: how large the commands so far could make that sketch.
  Size MostOf(std::string_view name) const;
  // Raises that by a load, and to at least some bytes.
  void Foresee(std::string_view name, Size size);

  // As the lease's, for the command's sketch.
  absl::Status CoverGrowth(Command& command, const ObjectPtr& object,
                           const SketchSpec& spec, uint64_t load);
  // Whether that name is among those that the commands so far change.
  bool Changes(std::string_view name) const { return foreseen_.contains(name); }

  void Reserve(size_t commands);
  // The `tag` is the caller's own.
  void Add(Command&& command, size_t tag);
  void Add(Read read);
  size_t TagOf(size_t command) const { return tags_[command]; }

  // For a write that admission has refused. It may be a retry of one that was
  // applied, so it joins the group if only the log's order can tell. Otherwise
  // this sets `outcome`.
  Task Refuse(Command command, size_t tag, absl::Status refusal,
              std::optional<Outcome>& outcome);

  // It must have a command or a read.
  void Submit(Job done);

 private:
  struct Foreseen {
    ObjectPtr object;
    std::optional<SketchSpec> spec;
    Expiry expiry;  // A conditional update may delete it, or not, by this.
  };

  Expiry ExpiryOf(std::string_view name) const;
  void ForeseeNames(const Command& command);
  // Null if apply will refuse it, or find no source.
  const SketchSpec* SpecOfUnion(const action::Unite& unite) const;

  Partition& partition_;
  Lease lease_;
  Group group_;
  SmallVector<size_t> tags_;
  std::map<std::string, Foreseen, std::less<>> foreseen_;
  std::map<std::string, Size, std::less<>> growth_;
  uint64_t items_ = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_GROUP_BUILDER_H_
