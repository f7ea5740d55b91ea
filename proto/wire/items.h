#ifndef SKETCHD_PROTO_WIRE_ITEMS_H_
#define SKETCHD_PROTO_WIRE_ITEMS_H_

#include <span>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/sketch/hash.h"
#include "proto/wire/limits.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// An Items message in plain form: the items, or else their hashes.
struct ItemsView {
  enum Form : uint8_t { kNone, kItems, kHashes, kHashesIgnoringCase };

  size_t size() const { return items.size() + hashes.size(); }

  Form form = kNone;
  Items items;
  std::span<const Hash> hashes;
};

// What an add brings, in plain form.
struct Addition {
  std::string_view name;
  ItemsView items;
  std::span<const double> values;
  std::span<const uint64_t> weights;
  std::span<const v1::Document* const> documents;
};

// The fields of an add that hold what is added.
enum AddField { kItems = 1, kValues = 2, kDocuments = 4, kWeights = 8 };

// INVALID_ARGUMENT if the add has any but `fields`.
absl::Status CheckTakes(std::string_view kind, int fields, const Addition& add);

size_t CountOf(const v1::Items& message);
size_t CountOf(const v1::AddRequest& request);
inline size_t CountOf(const v1::RemoveRequest& request) {
  return CountOf(request.items());
}
inline size_t CountOf(const v1::QueryRequest& request) {
  return CountOf(request.contains()) + CountOf(request.count()) +
         CountOf(request.check()) + CountOf(request.tally());
}

// INVALID_ARGUMENT if a request has too many items or values.
absl::Status CheckCount(size_t count);

// The result points into the message and `views`.
absl::StatusOr<ItemsView> ViewOf(const v1::Items& message,
                                 std::vector<std::string_view>& views);

// These take whichever form the items have, and check them against the limits.
// The views point into the argument.
absl::StatusOr<Items> ReadItems(const ItemsView& view,
                                size_t max_item_bytes = kMaxItemBytes);
absl::StatusOr<Hashes> ReadHashes(const ItemsView& view, bool ignore_case);
absl::StatusOr<std::vector<std::string_view>> ReadItems(
    const v1::Items& message, size_t max_item_bytes = kMaxItemBytes);
absl::StatusOr<Hashes> ReadHashes(const v1::Items& message, bool ignore_case);

// INVALID_ARGUMENT if the message mixes forms, has too many items, or has
// lengths that do not add up.
absl::Status CheckForm(const v1::Items& message);

// Whether the query has hashes of case-folded items.
bool HashedIgnoringCase(const v1::QueryRequest& request);

void WritePacked(Items items, v1::Items& message);
void WriteHashes(Items items, bool ignore_case, v1::Items& message);

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_ITEMS_H_
