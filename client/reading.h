// From the API's replies to the typed handles' results.

#ifndef SKETCHD_CLIENT_READING_H_
#define SKETCHD_CLIENT_READING_H_

#include <utility>

#include "client/handle.h"
#include "proto/wire/kind.h"
#include "proto/wire/time.h"

namespace sketchd::client {

// Adapts `done` to take a reply, which `read` converts.
template <class T>
auto Reading(auto read, Callback<absl::StatusOr<T>> done) {
  return [read, done = std::move(done)](const Handle::Reply& reply) mutable {
    reply.ok() ? done(read(*reply)) : done(reply.status());
  };
}

template <Stored S>
auto ReadingAnswer(Callback<absl::StatusOr<typename S::Answer>> done) {
  const auto read = [](const v1::OperationResult& result) {
    return wire::Kind<S>::ReadAnswer(result.query());
  };
  return Reading(read, std::move(done));
}

// Of an add or a removal.
inline auto ReadingFlags(Callback<absl::StatusOr<Flags>> done) {
  const auto read = [](const v1::OperationResult& result) {
    const auto& flags =
        result.has_add() ? result.add().is_new() : result.remove().found();
    return Flags(flags.begin(), flags.end());
  };
  return Reading(read, std::move(done));
}

inline auto ReadingStatus(Callback<absl::Status> done) {
  return [done = std::move(done)](const Handle::Reply& reply) mutable {
    done(reply.status());
  };
}

inline absl::StatusOr<bool> OnlyFlag(const absl::StatusOr<Flags>& flags) {
  SKETCHD_RETURN_IF_ERROR(flags.status());
  if (flags->empty()) return Unknown("the server's reply lacks answers");
  return flags->front() != 0;
}

// Blocks on the handle's SendQuery.
absl::StatusOr<v1::QueryResponse> Query(const Handle& handle,
                                        auto... question) {
  SKETCHD_ASSIGN_OR_RETURN(
      v1::OperationResult result, Await<Handle::Reply>([&](auto done) {
        handle.SendQuery(std::move(question)..., std::move(done));
      }));
  return std::move(*result.mutable_query());
}

// `Wire` is a wire::Kind or a wire::Comparison.
template <class Wire, class Answer = decltype(Wire::ReadAnswer({}))>
absl::StatusOr<Series<Answer>> QueryBySlice(Handle handle, auto... question) {
  handle.set_by_slice(true);
  SKETCHD_ASSIGN_OR_RETURN(const v1::QueryResponse response,
                           Query(handle, std::move(question)...));
  Series<Answer> series;
  for (const v1::QueryResponse& slice : response.slices()) {
    series.push_back({wire::ToInstant(slice.start()),
                      wire::ToInstant(slice.end()), Wire::ReadAnswer(slice)});
  }
  return series;
}

template <Stored S>
absl::StatusOr<Groups<typename S::Answer>> QueryByGroup(Handle handle,
                                                        Grouping grouping,
                                                        auto... question) {
  if (grouping.part == 0U)
    return InvalidArgument("a name's parts count from 1");
  handle.set_grouping(grouping);
  SKETCHD_ASSIGN_OR_RETURN(const v1::QueryResponse response,
                           Query(handle, std::move(question)...));
  Groups<typename S::Answer> groups;
  for (const v1::QueryResponse& group : response.groups())
    groups.emplace_hint(groups.end(), group.group(),
                        wire::Kind<S>::ReadAnswer(group));
  return groups;
}

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_READING_H_
