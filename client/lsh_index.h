#ifndef SKETCHD_CLIENT_LSH_INDEX_H_
#define SKETCHD_CLIENT_LSH_INDEX_H_

#include <span>
#include <string_view>

#include "client/handle.h"

namespace sketchd::client {

// The handle for an LSH index; core/sketch/lsh_index.h describes its types.
// Documents are reduced to signatures here, so they may be of any size and
// never leave the program.
class LshIndex : public Handle {
 public:
  using Spec = LshSpec;
  using Handle::Handle;

  // Adds or replaces. Whether each id was new.
  absl::StatusOr<bool> Index(std::string_view id, const Content& content) const;
  absl::StatusOr<Flags> IndexMany(std::span<const Document> documents) const;
  void IndexMany(std::span<const Document> documents,
                 Callback<absl::StatusOr<Flags>> done) const;

  // Whether each id was there.
  absl::StatusOr<bool> Remove(std::string_view id) const;
  absl::StatusOr<Flags> RemoveMany(const ItemList& ids) const;

  // A `limit` of 0 lists all.
  absl::StatusOr<Matches> Similar(const Content& content,
                                  uint64_t limit = 0) const;
  // To a document in the index, which is left out. NOT_FOUND if there is none.
  absl::StatusOr<Matches> SimilarToId(std::string_view id,
                                      uint64_t limit = 0) const;
  absl::StatusOr<Clusters> FindClusters() const;

  // The message for a document, to give to SendAdd or SendQuery.
  absl::StatusOr<v1::Document> Sign(const Document& document) const;

 private:
  absl::StatusOr<Matches> Similar(v1::Document document, uint64_t limit) const;
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_LSH_INDEX_H_
