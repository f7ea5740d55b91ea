#include "proto/wire/items.h"

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "proto/wire/limits.h"

namespace sketchd::wire {
namespace {

using Views = std::vector<std::string_view>;

absl::StatusOr<Views> Unpack(const v1::Items& message) {
  const auto& lengths = message.lengths();
  const uint64_t total =
      std::reduce(lengths.begin(), lengths.end(), uint64_t{0});
  if (total != message.packed().size()) {
    return InvalidArgument("the lengths add up to {} but `packed` has {} bytes",
                           total, message.packed().size());
  }
  Views items(lengths.size());
  const char* next = message.packed().data();
  std::ranges::transform(lengths, items.begin(), [&](uint32_t length) {
    return std::string_view(std::exchange(next, next + length), length);
  });
  return items;
}

}  // namespace

absl::StatusOr<Views> ReadItems(const v1::Items& message) {
  const bool is_packed =
      !message.lengths().empty() || !message.packed().empty();
  if (is_packed + !message.texts().empty() + !message.values().empty() > 1) {
    return InvalidArgument("give items as texts, values or packed, not a mix");
  }
  const auto& list =
      message.texts().empty() ? message.values() : message.texts();
  const size_t count = list.size() + message.lengths().size();
  if (count > kMaxItems) {
    return InvalidArgument("there are {} items and the limit is {} a request",
                           FormatCount(count), FormatCount(kMaxItems));
  }
  SKETCHD_ASSIGN_OR_RETURN(Views items, is_packed
                                            ? Unpack(message)
                                            : Views(list.begin(), list.end()));
  for (const std::string_view& item : items) {
    if (item.size() > kMaxItemBytes) return ItemTooLong(item);
  }
  return items;
}

absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case) {
  SKETCHD_ASSIGN_OR_RETURN(const Views items, ReadItems(message));
  return HashItems(items, ignore_case);
}

absl::Status ItemTooLong(std::string_view item) {
  return InvalidArgument("an item has {} bytes and the limit is {}",
                         FormatCount(item.size()), FormatCount(kMaxItemBytes));
}

void WriteItems(Items items, v1::Items& message) {
  auto& lengths = *message.mutable_lengths();
  lengths.Reserve(static_cast<int>(items.size()));
  size_t total = 0;
  for (const std::string_view item : items) {
    lengths.AddAlreadyReserved(static_cast<uint32_t>(item.size()));
    total += item.size();
  }
  message.mutable_packed()->resize(total);
  char* next = message.mutable_packed()->data();
  for (const std::string_view item : items)
    next += item.copy(next, item.size());
}

}  // namespace sketchd::wire
