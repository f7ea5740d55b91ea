#include "core/sketch/min_hash.h"

#include "proto/wire/distinct.h"
#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {

template <>
std::optional<MinHashSpec> Kind<MinHash>::ReadSpec(const v1::Spec& message) {
  if (!message.has_minhash()) return std::nullopt;
  MinHashSpec spec{.ignore_case = message.minhash().ignore_case()};
  if (message.minhash().has_error()) spec.error = message.minhash().error();
  return spec;
}

template <>
void Kind<MinHash>::WriteSpec(const MinHashSpec& spec, v1::Spec& message) {
  message.mutable_minhash()->set_error(spec.error);
  message.mutable_minhash()->set_ignore_case(spec.ignore_case);
}

template <>
absl::StatusOr<Hashes> Kind<MinHash>::ReadInput(const MinHashSpec& spec,
                                                const Addition& add) {
  SKETCHD_RETURN_IF_ERROR(CheckTakes(MinHash::kName, kItems, add));
  return ReadHashes(add.items, spec.ignore_case);
}

template <>
bool Kind<MinHash>::Answers(v1::QueryRequest::QuestionCase question) {
  return question == v1::QueryRequest::kSimilarity ||
         question == v1::QueryRequest::kDistinct ||
         question == v1::QueryRequest::kOverlap;
}

template <>
absl::StatusOr<Nothing> Kind<MinHash>::ReadQuestion(
    const MinHashSpec& /*spec*/, const v1::QueryRequest& /*request*/) {
  return Nothing();
}

template <>
void Kind<MinHash>::WriteAnswer(const DistinctCount& answer,
                                v1::QueryResponse& response) {
  WriteDistinct(answer, *response.mutable_distinct());
}

template <>
void Comparison<MinHash>::WriteAnswer(const Similarity& answer,
                                      v1::QueryResponse& response) {
  v1::SimilarityAnswer& message = *response.mutable_similarity();
  message.set_jaccard(answer.jaccard);
  message.set_lower(answer.lower);
  message.set_upper(answer.upper);
  message.set_error(answer.error);
  WriteDistinct(answer.in_both, *message.mutable_in_both());
  WriteDistinct(answer.in_either, *message.mutable_in_either());
}

template <>
Similarity Comparison<MinHash>::ReadAnswer(const v1::QueryResponse& response) {
  const v1::SimilarityAnswer& message = response.similarity();
  return {message.jaccard(),
          message.lower(),
          message.upper(),
          message.error(),
          ReadDistinct(message.in_both()),
          ReadDistinct(message.in_either())};
}

}  // namespace sketchd::wire
