#include "client/lsh_index.h"

#include <utility>

#include "client/reading.h"
#include "proto/wire/lsh_index.h"

namespace sketchd::client {

absl::StatusOr<v1::Document> LshIndex::Sign(const Document& document) const {
  v1::Document message;
  message.set_id(std::string(document.id));
  SKETCHD_RETURN_IF_ERROR(wire::WriteSigned(std::get<LshSpec>(spec().kind),
                                            document.content, message));
  return message;
}

absl::StatusOr<bool> LshIndex::Index(std::string_view id,
                                     const Content& content) const {
  const Document document{id, content};
  return OnlyFlag(IndexMany({&document, 1}));
}

absl::StatusOr<Flags> LshIndex::IndexMany(
    std::span<const Document> documents) const {
  return Await<absl::StatusOr<Flags>>(
      [&](auto done) { IndexMany(documents, std::move(done)); });
}

void LshIndex::IndexMany(std::span<const Document> documents,
                         Callback<absl::StatusOr<Flags>> done) const {
  std::vector<v1::Document> messages;
  for (const Document& document : documents) {
    absl::StatusOr<v1::Document> message = Sign(document);
    if (!message.ok()) return done(message.status());
    messages.push_back(*std::move(message));
  }
  SendAdd(std::move(messages), ReadingFlags(std::move(done)));
}

absl::StatusOr<bool> LshIndex::Remove(std::string_view id) const {
  return OnlyFlag(RemoveMany({id}));
}

absl::StatusOr<Flags> LshIndex::RemoveMany(const ItemList& ids) const {
  return Await<absl::StatusOr<Flags>>([&](auto done) {
    SendRemove(ids.view(), ReadingFlags(std::move(done)));
  });
}

absl::StatusOr<Matches> LshIndex::Similar(const Content& content,
                                          uint64_t limit) const {
  SKETCHD_ASSIGN_OR_RETURN(v1::Document document, Sign({"", content}));
  return Similar(std::move(document), limit);
}

absl::StatusOr<Matches> LshIndex::SimilarToId(std::string_view id,
                                              uint64_t limit) const {
  v1::Document document;
  document.set_id(std::string(id));
  return Similar(std::move(document), limit);
}

absl::StatusOr<Matches> LshIndex::Similar(v1::Document document,
                                          uint64_t limit) const {
  v1::QueryRequest request;
  *request.mutable_similar()->mutable_document() = std::move(document);
  request.mutable_similar()->set_limit(limit);
  SKETCHD_ASSIGN_OR_RETURN(const auto response,
                           Query(*this, std::move(request)));
  return std::get<Matches>(wire::Kind<sketchd::LshIndex>::ReadAnswer(response));
}

absl::StatusOr<Clusters> LshIndex::FindClusters() const {
  v1::QueryRequest request;
  request.mutable_clusters();
  SKETCHD_ASSIGN_OR_RETURN(const auto response,
                           Query(*this, std::move(request)));
  return std::get<Clusters>(
      wire::Kind<sketchd::LshIndex>::ReadAnswer(response));
}

}  // namespace sketchd::client
