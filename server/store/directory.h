#ifndef SKETCHD_SERVER_STORE_DIRECTORY_H_
#define SKETCHD_SERVER_STORE_DIRECTORY_H_

#include <array>
#include <functional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/store/object.h"

namespace sketchd {

struct NamedObject {
  std::string name;
  ObjectPtr object;
};

// Names to objects, in shards so that lookups rarely share a lock. Any thread
// may read; one at a time may write.
class Directory {
 public:
  // Null if there is none.
  ObjectPtr Find(std::string_view name) const;

  // The first `limit` names that start with `prefix` and sort after `after`.
  std::vector<NamedObject> List(std::string_view prefix, std::string_view after,
                                size_t limit) const;
  // In no particular order, which is faster.
  std::vector<NamedObject> All() const;
  size_t size() const;

  // These return the object that lost its name, if any, so that it is freed
  // outside the locks. `from` must exist.
  ObjectPtr Put(const std::string& name, ObjectPtr object);
  ObjectPtr Erase(std::string_view name);
  ObjectPtr Rename(std::string_view from, const std::string& to);

 private:
  static constexpr size_t kShards = 16;

  struct alignas(64) Shard {
    mutable std::shared_mutex mutex;
    absl::btree_map<std::string, ObjectPtr, std::less<>> objects;
  };

  static size_t ShardOf(std::string_view name);

  // Keeps a listing from seeing a renamed object twice, or not at all.
  mutable std::shared_mutex rename_mutex_;
  std::array<Shard, kShards> shards_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_DIRECTORY_H_
