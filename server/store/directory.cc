#include "server/store/directory.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace sketchd {

size_t Directory::ShardOf(std::string_view name) {
  return std::hash<std::string_view>()(name) % kShards;
}

ObjectPtr Directory::Find(std::string_view name) const {
  const Shard& shard = shards_[ShardOf(name)];
  const std::shared_lock lock(shard.mutex);
  const auto found = shard.objects.find(name);
  return found == shard.objects.end() ? nullptr : found->second;
}

std::vector<NamedObject> Directory::List(std::string_view prefix,
                                         std::string_view after, size_t limit,
                                         Instant now) const {
  std::shared_lock no_renames(rename_mutex_);
  std::vector<NamedObject> listed;
  for (const Shard& shard : shards_) {
    const std::shared_lock lock(shard.mutex);
    auto entry = after < prefix ? shard.objects.lower_bound(prefix)
                                : shard.objects.upper_bound(after);
    for (size_t taken = 0; taken < limit && entry != shard.objects.end() &&
                           entry->first.starts_with(prefix);
         ++entry) {
      if (entry->second->expiry().at <= now) continue;
      ++taken;
      listed.push_back({entry->first, entry->second});
    }
  }
  no_renames.unlock();
  std::ranges::sort(listed, {}, &NamedObject::name);
  listed.resize(std::min(listed.size(), limit));
  return listed;
}

std::vector<NamedObject> Directory::All(
    const std::function<bool(const Object&)>& filter) const {
  std::vector<NamedObject> all;
  if (!filter) all.reserve(size());
  for (const Shard& shard : shards_) {
    const std::shared_lock lock(shard.mutex);
    for (const auto& [name, object] : shard.objects) {
      if (!filter || filter(*object)) all.push_back({name, object});
    }
  }
  return all;
}

size_t Directory::size() const {
  size_t size = 0;
  for (const Shard& shard : shards_) {
    const std::shared_lock lock(shard.mutex);
    size += shard.objects.size();
  }
  return size;
}

ObjectPtr Directory::Put(const std::string& name, ObjectPtr object) {
  Shard& shard = shards_[ShardOf(name)];
  const std::lock_guard lock(shard.mutex);
  ObjectPtr old = Unschedule(name, std::exchange(shard.objects[name], object));
  Schedule(name, object);
  return old;
}

ObjectPtr Directory::Erase(std::string_view name) {
  Shard& shard = shards_[ShardOf(name)];
  const std::lock_guard lock(shard.mutex);
  auto node = shard.objects.extract(name);
  return node ? Unschedule(name, std::move(node.mapped())) : nullptr;
}

ObjectPtr Directory::Rename(std::string_view from, const std::string& to) {
  Shard& source = shards_[ShardOf(from)];
  Shard& target = shards_[ShardOf(to)];
  const std::lock_guard no_listings(rename_mutex_);
  const std::lock_guard first(std::min(&source, &target)->mutex);
  std::unique_lock second(std::max(&source, &target)->mutex, std::defer_lock);
  if (&source != &target) second.lock();
  const ObjectPtr object =
      Unschedule(from, std::move(source.objects.extract(from).mapped()));
  ObjectPtr old = Unschedule(to, std::exchange(target.objects[to], object));
  Schedule(to, object);
  return old;
}

void Directory::SetExpiry(const std::string& name, const Expiry& expiry) {
  const ObjectPtr object = Unschedule(name, Find(name));
  object->set_expiry(expiry);
  Schedule(name, object);
}

std::optional<std::string> Directory::FirstExpired(Instant now) const {
  if (by_expiry_.empty() || by_expiry_.begin()->first > now)
    return std::nullopt;
  return by_expiry_.begin()->second;
}

void Directory::Schedule(std::string_view name, const ObjectPtr& object) {
  if (object->spec().window) ++windows_;
  if (!object->expiry().never()) by_expiry_.emplace(object->expiry().at, name);
}

ObjectPtr Directory::Unschedule(std::string_view name, ObjectPtr object) {
  if (object && object->spec().window) --windows_;
  if (object && !object->expiry().never()) {
    by_expiry_.erase({object->expiry().at, std::string(name)});
  }
  return object;
}

}  // namespace sketchd
