#include "core/sketch/t_digest.h"

#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {

template <>
std::optional<TDigestSpec> Kind<TDigest>::ReadSpec(const v1::Spec& message) {
  if (!message.has_tdigest()) return std::nullopt;
  if (!message.tdigest().has_compression()) return TDigestSpec();
  return TDigestSpec{message.tdigest().compression()};
}

template <>
void Kind<TDigest>::WriteSpec(const TDigestSpec& spec, v1::Spec& message) {
  message.mutable_tdigest()->set_compression(spec.compression);
}

template <>
absl::StatusOr<WeightedValues> Kind<TDigest>::ReadInput(
    const TDigestSpec& /*spec*/, const Addition& add) {
  SKETCHD_RETURN_IF_ERROR(CheckTakes(TDigest::kName, kValues | kWeights, add));
  SKETCHD_RETURN_IF_ERROR(CheckCount(add.values.size()));
  return WeightedValues{{add.values.begin(), add.values.end()},
                        {add.weights.begin(), add.weights.end()}};
}

template <>
bool Kind<TDigest>::Answers(v1::QueryRequest::QuestionCase question) {
  return question == v1::QueryRequest::kDistribution;
}

template <>
absl::StatusOr<DistributionQuestion> Kind<TDigest>::ReadQuestion(
    const TDigestSpec& /*spec*/, const v1::QueryRequest& request) {
  const v1::DistributionQuestion& asked = request.distribution();
  SKETCHD_RETURN_IF_ERROR(CheckCount(
      asked.quantiles_size() + asked.ranks_size() + asked.mid_ranks_size() +
      asked.places_size() + asked.trimmed_means_size()));
  DistributionQuestion question{
      {asked.quantiles().begin(), asked.quantiles().end()},
      {asked.ranks().begin(), asked.ranks().end()},
      asked.upper_quantiles(),
      {asked.mid_ranks().begin(), asked.mid_ranks().end()},
      {asked.places().begin(), asked.places().end()}};
  for (const v1::Band& band : asked.trimmed_means())
    question.trimmed_means.push_back({band.low(), band.high()});
  SKETCHD_RETURN_IF_ERROR(question.Check());
  return question;
}

template <>
void Kind<TDigest>::WriteAnswer(const Distribution& answer,
                                v1::QueryResponse& response) {
  v1::DistributionAnswer& message = *response.mutable_distribution();
  if (answer.total_weight == 0) return;
  message.set_total_weight(answer.total_weight);
  message.mutable_quantiles()->Add(answer.quantiles.begin(),
                                   answer.quantiles.end());
  message.mutable_ranks()->Add(answer.ranks.begin(), answer.ranks.end());
  message.set_min(answer.min);
  message.set_max(answer.max);
  message.set_mean(answer.mean);
  message.set_error(answer.error);
  message.mutable_mid_ranks()->Add(answer.mid_ranks.begin(),
                                   answer.mid_ranks.end());
  message.mutable_places()->Add(answer.places.begin(), answer.places.end());
  message.mutable_trimmed_means()->Add(answer.trimmed_means.begin(),
                                       answer.trimmed_means.end());
}

template <>
Distribution Kind<TDigest>::ReadAnswer(const v1::QueryResponse& response) {
  const v1::DistributionAnswer& message = response.distribution();
  return {{message.quantiles().begin(), message.quantiles().end()},
          {message.ranks().begin(), message.ranks().end()},
          message.total_weight(),
          message.min(),
          message.max(),
          message.mean(),
          message.error(),
          {message.mid_ranks().begin(), message.mid_ranks().end()},
          {message.places().begin(), message.places().end()},
          {message.trimmed_means().begin(), message.trimmed_means().end()}};
}

}  // namespace sketchd::wire
