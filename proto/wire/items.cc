#include "proto/wire/items.h"

#include <algorithm>
#include <numeric>

#include "core/base/text.h"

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

absl::Status CheckFormAndCount(const v1::Items& message) {
  const bool is_packed =
      !message.lengths().empty() || !message.packed().empty();
  const int forms = !message.texts().empty() + !message.values().empty() +
                    is_packed + message.has_hashed();
  if (forms > 1) {
    return InvalidArgument(
        "give items as texts, values, packed or hashed, not a mix");
  }
  return CheckCount(CountOf(message));
}

absl::StatusOr<Views> ReadViews(const v1::Items& message,
                                size_t max_item_bytes) {
  const auto& list =
      message.texts().empty() ? message.values() : message.texts();
  SKETCHD_ASSIGN_OR_RETURN(Views items, list.empty()
                                            ? Unpack(message)
                                            : Views(list.begin(), list.end()));
  for (const std::string_view item : items) {
    if (item.size() > max_item_bytes) {
      return InvalidArgument("an item has {} bytes and the limit is {}",
                             FormatCount(item.size()),
                             FormatCount(max_item_bytes));
    }
  }
  return items;
}

}  // namespace

absl::Status CheckTakes(std::string_view kind, int fields,
                        const v1::AddRequest& request) {
  const int given = (request.has_items() ? kItems : 0) |
                    (request.values().empty() ? 0 : kValues) |
                    (request.documents().empty() ? 0 : kDocuments) |
                    (request.weights().empty() ? 0 : kWeights);
  const int extra = given & ~fields;
  if (extra == 0) return absl::OkStatus();
  if (extra == kWeights)
    return InvalidArgument("a sketch of kind {} takes no weights", kind);
  const auto first_of = [](int some) {
    return some & kItems    ? "items"
           : some & kValues ? "`values`"
                            : "`documents`";
  };
  return InvalidArgument("a sketch of kind {} takes {}, not {}", kind,
                         first_of(fields), first_of(extra));
}

size_t CountOf(const v1::Items& message) {
  return message.texts_size() + message.values_size() + message.lengths_size() +
         message.hashed().hashes_size();
}

size_t CountOf(const v1::AddRequest& request) {
  return CountOf(request.items()) + request.values_size() +
         request.documents_size();
}

absl::Status CheckCount(size_t count) {
  if (count <= kMaxItems) return absl::OkStatus();
  return InvalidArgument("there are {} items and the limit is {} a request",
                         FormatCount(count), FormatCount(kMaxItems));
}

absl::StatusOr<Views> ReadItems(const v1::Items& message,
                                size_t max_item_bytes) {
  SKETCHD_RETURN_IF_ERROR(CheckFormAndCount(message));
  if (!message.has_hashed()) return ReadViews(message, max_item_bytes);
  return InvalidArgument(
      "this kind of sketch needs the items, not their hashes");
}

void WritePacked(Items items, v1::Items& message) {
  std::string& packed = *message.mutable_packed();
  for (const std::string_view item : items) {
    packed += item;
    message.add_lengths(static_cast<uint32_t>(item.size()));
  }
}

absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case) {
  SKETCHD_RETURN_IF_ERROR(CheckFormAndCount(message));
  if (!message.has_hashed()) {
    SKETCHD_ASSIGN_OR_RETURN(const Views items,
                             ReadViews(message, kMaxItemBytes));
    return HashItems(items, ignore_case);
  }
  const v1::HashedItems& hashed = message.hashed();
  if (hashed.ignore_case() != ignore_case) {
    return FailedPrecondition(
        "the sketch's ignore_case is {} and the items were hashed otherwise; "
        "if it was replaced, open it again",
        ignore_case);
  }
  const Hash* first = hashed.hashes().data();
  return Hashes(first, first + hashed.hashes_size());
}

bool HashedIgnoringCase(const v1::QueryRequest& request) {
  return request.contains().hashed().ignore_case() ||
         request.count().hashed().ignore_case();
}

void WriteHashes(Items items, bool ignore_case, v1::Items& message) {
  const Hashes hashes = HashItems(items, ignore_case);
  v1::HashedItems& hashed = *message.mutable_hashed();
  hashed.set_ignore_case(ignore_case);
  hashed.mutable_hashes()->Add(hashes.begin(), hashes.end());
}

}  // namespace sketchd::wire
