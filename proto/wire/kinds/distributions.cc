// The t-digest and the histogram, which differ only in their specs.

#include "core/sketch/histogram.h"
#include "core/sketch/t_digest.h"
#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {
namespace {

absl::StatusOr<WeightedValues> ReadValues(std::string_view kind,
                                          const Addition& add) {
  SKETCHD_RETURN_IF_ERROR(CheckTakes(kind, kValues | kWeights, add));
  SKETCHD_RETURN_IF_ERROR(CheckCount(add.values.size()));
  return WeightedValues{{add.values.begin(), add.values.end()},
                        {add.weights.begin(), add.weights.end()}};
}

void WriteBuckets(const Buckets& buckets, v1::Buckets& message) {
  const auto write = [](const Buckets::Bucket& bucket,
                        v1::Buckets::Bucket& written) {
    written.set_index(bucket.index);
    written.set_weight(bucket.weight);
  };
  message.set_scale(buckets.scale);
  message.set_zeros(buckets.zeros);
  for (const auto& bucket : buckets.positive)
    write(bucket, *message.add_positive());
  for (const auto& bucket : buckets.negative)
    write(bucket, *message.add_negative());
}

Buckets ReadBuckets(const v1::Buckets& message) {
  Buckets buckets{message.scale(), message.zeros()};
  for (const auto& bucket : message.positive())
    buckets.positive.push_back({bucket.index(), bucket.weight()});
  for (const auto& bucket : message.negative())
    buckets.negative.push_back({bucket.index(), bucket.weight()});
  return buckets;
}

}  // namespace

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
  return ReadValues(TDigest::kName, add);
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
  question.with_buckets = asked.with_buckets();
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
  message.set_sum(answer.sum);
  if (answer.relative_error > 0)
    message.set_relative_error(answer.relative_error);
  if (answer.buckets) WriteBuckets(*answer.buckets, *message.mutable_buckets());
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
          {message.trimmed_means().begin(), message.trimmed_means().end()},
          message.sum(),
          message.relative_error(),
          message.has_buckets() ? std::optional(ReadBuckets(message.buckets()))
                                : std::nullopt};
}

template <>
std::optional<HistogramSpec> Kind<Histogram>::ReadSpec(
    const v1::Spec& message) {
  if (!message.has_histogram()) return std::nullopt;
  if (!message.histogram().has_error()) return HistogramSpec();
  return HistogramSpec{message.histogram().error()};
}

template <>
void Kind<Histogram>::WriteSpec(const HistogramSpec& spec, v1::Spec& message) {
  message.mutable_histogram()->set_error(spec.error);
}

template <>
absl::StatusOr<WeightedValues> Kind<Histogram>::ReadInput(
    const HistogramSpec& /*spec*/, const Addition& add) {
  return ReadValues(Histogram::kName, add);
}

template <>
bool Kind<Histogram>::Answers(v1::QueryRequest::QuestionCase question) {
  return Kind<TDigest>::Answers(question);
}

template <>
absl::StatusOr<DistributionQuestion> Kind<Histogram>::ReadQuestion(
    const HistogramSpec& /*spec*/, const v1::QueryRequest& request) {
  return Kind<TDigest>::ReadQuestion({}, request);
}

template <>
void Kind<Histogram>::WriteAnswer(const Distribution& answer,
                                  v1::QueryResponse& response) {
  Kind<TDigest>::WriteAnswer(answer, response);
}

template <>
Distribution Kind<Histogram>::ReadAnswer(const v1::QueryResponse& response) {
  return Kind<TDigest>::ReadAnswer(response);
}

}  // namespace sketchd::wire
