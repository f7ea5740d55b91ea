// Batches to and from protobuf's bytes. The frequent operations are read and
// written in place, since a generated message allocates for every field.

#ifndef SKETCHD_SERVER_SERVICE_BATCH_CODEC_H_
#define SKETCHD_SERVER_SERVICE_BATCH_CODEC_H_

#include <string>
#include <string_view>

#include "server/service/batch.h"

namespace sketchd {

// The method of a request that can also be an operation.
template <class Request>
inline constexpr auto kMethodOf = v1::Operation::REQUEST_NOT_SET;
template <>
inline constexpr auto kMethodOf<v1::CreateRequest> = v1::Operation::kCreate;
template <>
inline constexpr auto kMethodOf<v1::GetRequest> = v1::Operation::kGet;
template <>
inline constexpr auto kMethodOf<v1::RenameRequest> = v1::Operation::kRename;
template <>
inline constexpr auto kMethodOf<v1::DeleteRequest> = v1::Operation::kDelete;
template <>
inline constexpr auto kMethodOf<v1::AddRequest> = v1::Operation::kAdd;
template <>
inline constexpr auto kMethodOf<v1::QueryRequest> = v1::Operation::kQuery;
template <>
inline constexpr auto kMethodOf<v1::MergeRequest> = v1::Operation::kMerge;
template <>
inline constexpr auto kMethodOf<v1::RemoveRequest> = v1::Operation::kRemove;
template <>
inline constexpr auto kMethodOf<v1::UpdateRequest> = v1::Operation::kUpdate;

// A request that the service takes as a Batch.
template <class Request>
concept Batched = std::same_as<Request, v1::BatchRequest> ||
                  kMethodOf<Request> != v1::Operation::REQUEST_NOT_SET;

// Fills an empty batch from the request of `method` or, if that is not set,
// from a BatchRequest. The batch points into `bytes`.
absl::Status ParseBatch(v1::Operation::RequestCase method,
                        std::string_view bytes, Batch& batch);

// The response to that request, once the batch has its answers.
absl::StatusOr<std::string> WriteAnswers(v1::Operation::RequestCase method,
                                         const Batch& batch);

// Fills in the message of an operation that has its bytes.
absl::Status ParseOperation(const Operation& operation, v1::Operation& message);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_BATCH_CODEC_H_
