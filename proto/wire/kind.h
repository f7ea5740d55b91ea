#ifndef SKETCHD_PROTO_WIRE_KIND_H_
#define SKETCHD_PROTO_WIRE_KIND_H_

#include <optional>
#include <span>

#include "core/sketch/concepts.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::wire {

// How one kind of sketch maps onto the API's messages. Each kind defines these
// members in a source file of its own.
template <Stored S>
struct Kind {
  using Spec = typename S::Spec;

  // Nothing if the message is for another kind. Defaults fill what it leaves
  // out.
  static std::optional<Spec> ReadSpec(const v1::Spec& message);
  static void WriteSpec(const Spec& spec, v1::Spec& message);

  // Checks and hashes what is to be added.
  static absl::StatusOr<typename S::Input> ReadInput(
      const Spec& spec, const v1::AddRequest& request);
  static void WriteReceipt(const typename S::Receipt& receipt,
                           v1::AddResponse& response);

  // Whether the kind answers this question. ReadQuestion needs it to.
  static bool Answers(v1::QueryRequest::QuestionCase question);
  static absl::StatusOr<typename S::Question> ReadQuestion(
      const Spec& spec, const v1::QueryRequest& request);
  static void WriteAnswer(const typename S::Answer& answer,
                          v1::QueryResponse& response);
  static typename S::Answer ReadAnswer(const v1::QueryResponse& response);
};

inline std::span<const uint64_t> WeightsOf(const v1::AddRequest& request) {
  return {request.weights().data(),
          static_cast<size_t>(request.weights_size())};
}

// For kinds that take items.
inline absl::Status CheckNoValues(std::string_view kind,
                                  const v1::AddRequest& request) {
  if (request.values().empty()) return absl::OkStatus();
  return InvalidArgument("a sketch of kind {} takes items, not `values`", kind);
}

// For kinds that count an item once however often it comes.
inline absl::Status CheckOnlyItems(std::string_view kind,
                                   const v1::AddRequest& request) {
  if (request.weights().empty()) return CheckNoValues(kind, request);
  return InvalidArgument("a sketch of kind {} takes no weights", kind);
}

}  // namespace sketchd::wire

#endif  // SKETCHD_PROTO_WIRE_KIND_H_
