#include "proto/wire/items.h"

#include <algorithm>
#include <numeric>

#include "core/base/text.h"

namespace sketchd::wire {
namespace {

using Views = std::vector<std::string_view>;

Views Unpack(const v1::Items& message) {
  Views items(message.lengths_size());
  const char* next = message.packed().data();
  std::ranges::transform(
      message.lengths(), items.begin(), [&](uint32_t length) {
        return std::string_view(std::exchange(next, next + length), length);
      });
  return items;
}

}  // namespace

absl::StatusOr<ItemsView> ViewOf(const v1::Items& message, Views& views) {
  SKETCHD_RETURN_IF_ERROR(CheckForm(message));
  if (message.has_hashed()) {
    const auto& hashes = message.hashed().hashes();
    return ItemsView{message.hashed().ignore_case()
                         ? ItemsView::kHashesIgnoringCase
                         : ItemsView::kHashes,
                     {},
                     {hashes.data(), static_cast<size_t>(hashes.size())}};
  }
  const auto& list =
      message.texts().empty() ? message.values() : message.texts();
  views = list.empty() ? Unpack(message) : Views(list.begin(), list.end());
  return ItemsView{ItemsView::kItems, views};
}

absl::Status CheckForm(const v1::Items& message) {
  const auto& lengths = message.lengths();
  const bool is_packed = !lengths.empty() || !message.packed().empty();
  const int forms = !message.texts().empty() + !message.values().empty() +
                    is_packed + message.has_hashed();
  if (forms > 1) {
    return InvalidArgument(
        "give items as texts, values, packed or hashed, not a mix");
  }
  SKETCHD_RETURN_IF_ERROR(CheckCount(CountOf(message)));
  const uint64_t total =
      std::accumulate(lengths.begin(), lengths.end(), uint64_t{0});
  if (total == message.packed().size()) return absl::OkStatus();
  return InvalidArgument("the lengths add up to {} but `packed` has {} bytes",
                         total, message.packed().size());
}

absl::Status CheckTakes(std::string_view kind, int fields,
                        const Addition& add) {
  const int given = (add.items.form == ItemsView::kNone ? 0 : kItems) |
                    (add.values.empty() ? 0 : kValues) |
                    (add.documents.empty() ? 0 : kDocuments) |
                    (add.weights.empty() ? 0 : kWeights);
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

absl::StatusOr<Items> ReadItems(const ItemsView& view, size_t max_item_bytes) {
  if (view.form >= ItemsView::kHashes) {
    return InvalidArgument(
        "this kind of sketch needs the items, not their hashes");
  }
  for (const std::string_view item : view.items) {
    if (item.size() > max_item_bytes) {
      return InvalidArgument("an item has {} bytes and the limit is {}",
                             FormatCount(item.size()),
                             FormatCount(max_item_bytes));
    }
  }
  return view.items;
}

absl::StatusOr<Hashes> ReadHashes(const ItemsView& view, bool ignore_case) {
  if (view.form < ItemsView::kHashes) {
    SKETCHD_RETURN_IF_ERROR(ReadItems(view).status());
    return HashItems(view.items, ignore_case);
  }
  if ((view.form == ItemsView::kHashesIgnoringCase) != ignore_case) {
    return FailedPrecondition(
        "the sketch's ignore_case is {} and the items were hashed otherwise; "
        "if it was replaced, open it again",
        ignore_case);
  }
  return Hashes(view.hashes.data(), view.hashes.data() + view.hashes.size());
}

absl::StatusOr<Views> ReadItems(const v1::Items& message,
                                size_t max_item_bytes) {
  Views views;
  SKETCHD_ASSIGN_OR_RETURN(const ItemsView view, ViewOf(message, views));
  SKETCHD_RETURN_IF_ERROR(ReadItems(view, max_item_bytes).status());
  return views;
}

absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case) {
  Views views;
  SKETCHD_ASSIGN_OR_RETURN(const ItemsView view, ViewOf(message, views));
  return ReadHashes(view, ignore_case);
}

void WritePacked(Items items, v1::Items& message) {
  std::string& packed = *message.mutable_packed();
  for (const std::string_view item : items) {
    packed += item;
    message.add_lengths(static_cast<uint32_t>(item.size()));
  }
}

bool HashedIgnoringCase(const v1::QueryRequest& request) {
  return request.contains().hashed().ignore_case() ||
         request.count().hashed().ignore_case() ||
         request.tally().hashed().ignore_case();
}

void WriteHashes(Items items, bool ignore_case, v1::Items& message) {
  const Hashes hashes = HashItems(items, ignore_case);
  v1::HashedItems& hashed = *message.mutable_hashed();
  hashed.set_ignore_case(ignore_case);
  hashed.mutable_hashes()->Add(hashes.begin(), hashes.end());
}

}  // namespace sketchd::wire
