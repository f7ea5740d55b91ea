#ifndef SKETCHD_SERVER_STORE_DIRECTORY_H_
#define SKETCHD_SERVER_STORE_DIRECTORY_H_

#include <array>
#include <functional>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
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
  // Null if there is none. It may have expired.
  ObjectPtr Find(std::string_view name) const;

  // The first `limit` names that start with `prefix` and sort after `after`, of
  // those that have not expired by `now`.
  std::vector<NamedObject> List(std::string_view prefix, std::string_view after,
                                size_t limit, Instant now) const;
  // In no particular order, which is faster. `filter` may be null.
  std::vector<NamedObject> All(
      const std::function<bool(const Object&)>& filter = nullptr) const;
  size_t size() const;
  bool has_windows() const { return windows_ > 0; }

  // These return the object that lost its name, if any, so that it is freed
  // outside the locks. `from` must exist.
  ObjectPtr Put(const std::string& name, ObjectPtr object);
  ObjectPtr Erase(std::string_view name);
  ObjectPtr Rename(std::string_view from, const std::string& to);

  // These two are for the writer. `name` must exist.
  void SetExpiry(const std::string& name, const Expiry& expiry);
  // The name that expired first, if any has by `now`.
  std::optional<std::string> FirstExpired(Instant now) const;

 private:
  static constexpr size_t kShards = 16;

  struct alignas(64) Shard {
    mutable std::shared_mutex mutex;
    absl::btree_map<std::string, ObjectPtr, std::less<>> objects;
  };

  static size_t ShardOf(std::string_view name);
  // Keep by_expiry_ and windows_ true as an object gains or loses a name.
  void Schedule(std::string_view name, const ObjectPtr& object);
  ObjectPtr Unschedule(std::string_view name, ObjectPtr object);

  // Keeps a listing from seeing a renamed object twice, or not at all.
  mutable std::shared_mutex rename_mutex_;
  std::array<Shard, kShards> shards_;
  absl::btree_set<std::pair<Instant, std::string>> by_expiry_;
  std::atomic<size_t> windows_ = 0;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_DIRECTORY_H_
