#include "client/sketches.h"

#include <utility>

#include "client/reading.h"
#include "proto/wire/distinct.h"
#include "proto/wire/names.h"

namespace sketchd::client {
namespace {

v1::QueryRequest AskDistinct() {
  v1::QueryRequest request;
  request.mutable_distinct();
  return request;
}

absl::StatusOr<v1::QueryRequest> AskSimilarity(
    const std::vector<std::string>& names) {
  v1::QueryRequest request;
  v1::SimilarityQuestion& question = *request.mutable_similarity();
  for (const std::string& name : names) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
    question.add_names(name);
  }
  return request;
}

v1::QueryRequest AskTop(uint64_t rows) {
  v1::QueryRequest request;
  request.mutable_top()->set_k(rows);
  return request;
}

v1::QueryRequest AskDistribution(const DistributionQuestion& question) {
  v1::QueryRequest request;
  v1::DistributionQuestion& asked = *request.mutable_distribution();
  asked.mutable_quantiles()->Add(question.quantiles.begin(),
                                 question.quantiles.end());
  asked.mutable_ranks()->Add(question.ranks.begin(), question.ranks.end());
  asked.set_upper_quantiles(question.upper_quantiles);
  asked.set_with_buckets(question.with_buckets);
  asked.mutable_mid_ranks()->Add(question.mid_ranks.begin(),
                                 question.mid_ranks.end());
  asked.mutable_places()->Add(question.places.begin(), question.places.end());
  for (const auto& [low, high] : question.trimmed_means) {
    v1::Band& band = *asked.add_trimmed_means();
    band.set_low(low);
    band.set_high(high);
  }
  return request;
}

}  // namespace

absl::StatusOr<bool> FilterHandle::Add(std::string_view item) const {
  return OnlyFlag(AddMany({item}));
}

absl::StatusOr<Flags> FilterHandle::AddMany(const ItemList& items) const {
  return Await<absl::StatusOr<Flags>>(
      [&](auto done) { AddMany(items, std::move(done)); });
}

void FilterHandle::AddMany(const ItemList& items,
                           Callback<absl::StatusOr<Flags>> done) const {
  SendAdd(items.view(), {}, ReadingFlags(std::move(done)));
}

absl::StatusOr<bool> FilterHandle::Contains(std::string_view item) const {
  SKETCHD_ASSIGN_OR_RETURN(const Membership answer, ContainsMany({item}));
  return answer.present.at(0) != 0;
}

absl::StatusOr<Membership> FilterHandle::ContainsMany(
    const ItemList& items) const {
  return Await<absl::StatusOr<Membership>>(
      [&](auto done) { ContainsMany(items, std::move(done)); });
}

void FilterHandle::ContainsMany(
    const ItemList& items, Callback<absl::StatusOr<Membership>> done) const {
  SendQuery(items.view(), &v1::QueryRequest::mutable_contains,
            ReadingAnswer<sketchd::BloomFilter>(std::move(done)));
}

absl::StatusOr<Series<Membership>> FilterHandle::ContainsBySlice(
    const ItemList& items) const {
  return QueryBySlice<wire::Kind<sketchd::BloomFilter>>(
      *this, items.view(), &v1::QueryRequest::mutable_contains);
}

absl::StatusOr<Groups<Membership>> FilterHandle::ContainsByGroup(
    const ItemList& items, Grouping grouping) const {
  return QueryByGroup<sketchd::BloomFilter>(
      *this, grouping, items.view(), &v1::QueryRequest::mutable_contains);
}

absl::StatusOr<bool> CuckooFilter::AddIfAbsent(std::string_view item) const {
  return OnlyFlag(AddManyIfAbsent({item}));
}

absl::StatusOr<Flags> CuckooFilter::AddManyIfAbsent(
    const ItemList& items) const {
  return Await<absl::StatusOr<Flags>>(
      [&](auto done) { AddManyIfAbsent(items, std::move(done)); });
}

void CuckooFilter::AddManyIfAbsent(const ItemList& items,
                                   Callback<absl::StatusOr<Flags>> done) const {
  SendAdd(items.view(), {}, ReadingFlags(std::move(done)), {.if_absent = true});
}

absl::StatusOr<bool> CuckooFilter::Remove(std::string_view item) const {
  return OnlyFlag(RemoveMany({item}));
}

absl::StatusOr<Flags> CuckooFilter::RemoveMany(const ItemList& items) const {
  return Await<absl::StatusOr<Flags>>(
      [&](auto done) { RemoveMany(items, std::move(done)); });
}

void CuckooFilter::RemoveMany(const ItemList& items,
                              Callback<absl::StatusOr<Flags>> done) const {
  SendRemove(items.view(), ReadingFlags(std::move(done)));
}

absl::Status WeightedHandle::Add(std::string_view item, uint64_t weight) const {
  return AddMany({item}, {&weight, 1});
}

absl::Status WeightedHandle::AddMany(const ItemList& items,
                                     std::span<const uint64_t> weights) const {
  return Await<absl::Status>(
      [&](auto done) { AddMany(items, weights, std::move(done)); });
}

void WeightedHandle::AddMany(const ItemList& items,
                             std::span<const uint64_t> weights,
                             Callback<absl::Status> done) const {
  SendAdd(items.view(), weights, ReadingStatus(std::move(done)));
}

absl::StatusOr<uint64_t> CountMin::AddAndCount(std::string_view item,
                                               uint64_t weight) const {
  SKETCHD_ASSIGN_OR_RETURN(const Weights counts,
                           AddAndCountMany({item}, {&weight, 1}));
  if (counts.empty()) return Unknown("the server's reply lacks answers");
  return counts[0];
}

absl::StatusOr<Weights> CountMin::AddAndCountMany(
    const ItemList& items, std::span<const uint64_t> weights) const {
  return Await<absl::StatusOr<Weights>>(
      [&](auto done) { AddAndCountMany(items, weights, std::move(done)); });
}

void CountMin::AddAndCountMany(const ItemList& items,
                               std::span<const uint64_t> weights,
                               Callback<absl::StatusOr<Weights>> done) const {
  const auto read = [](const v1::OperationResult& result) {
    return Weights(result.add().counts().begin(), result.add().counts().end());
  };
  SendAdd(items.view(), weights, Reading(read, std::move(done)),
          {.report = true});
}

absl::StatusOr<uint64_t> CountMin::Count(std::string_view item) const {
  SKETCHD_ASSIGN_OR_RETURN(const Counts counts, CountMany({item}));
  return counts.estimates.at(0);
}

absl::StatusOr<Counts> CountMin::CountMany(const ItemList& items) const {
  return Await<absl::StatusOr<Counts>>(
      [&](auto done) { CountMany(items, std::move(done)); });
}

void CountMin::CountMany(const ItemList& items,
                         Callback<absl::StatusOr<Counts>> done) const {
  SendQuery(items.view(), &v1::QueryRequest::mutable_count,
            ReadingAnswer<sketchd::CountMin>(std::move(done)));
}

absl::StatusOr<Series<Counts>> CountMin::CountBySlice(
    const ItemList& items) const {
  return QueryBySlice<wire::Kind<sketchd::CountMin>>(
      *this, items.view(), &v1::QueryRequest::mutable_count);
}

absl::StatusOr<Groups<Counts>> CountMin::CountByGroup(const ItemList& items,
                                                      Grouping grouping) const {
  return QueryByGroup<sketchd::CountMin>(*this, grouping, items.view(),
                                         &v1::QueryRequest::mutable_count);
}

absl::Status SetHandle::Add(std::string_view item) const {
  return AddMany({item});
}

absl::Status SetHandle::AddMany(const ItemList& items) const {
  return Await<absl::Status>(
      [&](auto done) { AddMany(items, std::move(done)); });
}

void SetHandle::AddMany(const ItemList& items,
                        Callback<absl::Status> done) const {
  SendAdd(items.view(), {}, ReadingStatus(std::move(done)));
}

absl::StatusOr<DistinctCount> SetHandle::Distinct() const {
  return Await<absl::StatusOr<DistinctCount>>(
      [&](auto done) { Distinct(std::move(done)); });
}

void SetHandle::Distinct(Callback<absl::StatusOr<DistinctCount>> done) const {
  SendQuery(AskDistinct(),
            ReadingAnswer<sketchd::HyperLogLog>(std::move(done)));
}

absl::StatusOr<Series<DistinctCount>> SetHandle::DistinctBySlice() const {
  return QueryBySlice<wire::Kind<sketchd::HyperLogLog>>(*this, AskDistinct());
}

absl::StatusOr<Groups<DistinctCount>> SetHandle::DistinctByGroup(
    Grouping grouping) const {
  return QueryByGroup<sketchd::HyperLogLog>(*this, grouping, AskDistinct());
}

absl::StatusOr<bool> HyperLogLog::AddAndSeeChange(const ItemList& items) const {
  return Await<absl::StatusOr<bool>>(
      [&](auto done) { AddAndSeeChange(items, std::move(done)); });
}

void HyperLogLog::AddAndSeeChange(const ItemList& items,
                                  Callback<absl::StatusOr<bool>> done) const {
  const auto read = [](const v1::OperationResult& result) {
    return result.add().changed();
  };
  SendAdd(items.view(), {}, Reading(read, std::move(done)), {.report = true});
}

absl::StatusOr<Similarity> MinHash::SimilarityTo(
    const std::vector<std::string>& names) const {
  SKETCHD_ASSIGN_OR_RETURN(const auto request, AskSimilarity(names));
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Query(*this, request));
  return wire::Comparison<sketchd::MinHash>::ReadAnswer(response);
}

absl::StatusOr<Series<Similarity>> MinHash::SimilarityBySlice(
    const std::vector<std::string>& names) const {
  SKETCHD_ASSIGN_OR_RETURN(const auto request, AskSimilarity(names));
  return QueryBySlice<wire::Comparison<sketchd::MinHash>>(*this, request);
}

absl::StatusOr<DistinctCount> MinHash::Overlap(
    const std::vector<std::string>& minus) const {
  v1::QueryRequest request;
  v1::OverlapQuestion& question = *request.mutable_overlap();
  for (const std::string& name : minus) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
    question.add_minus(name);
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Query(*this, request));
  return wire::ReadDistinct(response.overlap());
}

absl::StatusOr<TopK::Left> TopK::AddAndSeeLeft(
    const ItemList& items, std::span<const uint64_t> weights) const {
  return Await<absl::StatusOr<Left>>(
      [&](auto done) { AddAndSeeLeft(items, weights, std::move(done)); });
}

void TopK::AddAndSeeLeft(const ItemList& items,
                         std::span<const uint64_t> weights,
                         Callback<absl::StatusOr<Left>> done) const {
  const auto read = [](const v1::OperationResult& result) {
    return Left(result.add().left().begin(), result.add().left().end());
  };
  SendAdd(items.view(), weights, Reading(read, std::move(done)),
          {.report = true});
}

absl::StatusOr<Ranking> TopK::Top(uint64_t rows) const {
  return Await<absl::StatusOr<Ranking>>(
      [&](auto done) { Top(rows, std::move(done)); });
}

void TopK::Top(uint64_t rows, Callback<absl::StatusOr<Ranking>> done) const {
  SendQuery(AskTop(rows), ReadingAnswer<sketchd::TopK>(std::move(done)));
}

absl::StatusOr<Series<Ranking>> TopK::TopBySlice(uint64_t rows) const {
  return QueryBySlice<wire::Kind<sketchd::TopK>>(*this, AskTop(rows));
}

absl::StatusOr<Groups<Ranking>> TopK::TopByGroup(uint64_t rows,
                                                 Grouping grouping) const {
  return QueryByGroup<sketchd::TopK>(*this, grouping, AskTop(rows));
}

absl::Status DistributionHandle::Add(double value, uint64_t weight) const {
  return AddMany({&value, 1}, {&weight, 1});
}

absl::Status DistributionHandle::AddMany(
    std::span<const double> values, std::span<const uint64_t> weights) const {
  return Await<absl::Status>(
      [&](auto done) { AddMany(values, weights, std::move(done)); });
}

void DistributionHandle::AddMany(std::span<const double> values,
                                 std::span<const uint64_t> weights,
                                 Callback<absl::Status> done) const {
  SendAdd(values, weights, ReadingStatus(std::move(done)));
}

absl::StatusOr<double> DistributionHandle::Quantile(double fraction) const {
  SKETCHD_ASSIGN_OR_RETURN(const Distribution answer,
                           Describe({.quantiles = {fraction}}));
  if (answer.total_weight == 0)
    return FailedPrecondition("the sketch is empty");
  return answer.quantiles.at(0);
}

absl::StatusOr<Distribution> DistributionHandle::Describe(
    const DistributionQuestion& question) const {
  return Await<absl::StatusOr<Distribution>>(
      [&](auto done) { Describe(question, std::move(done)); });
}

void DistributionHandle::Describe(
    const DistributionQuestion& question,
    Callback<absl::StatusOr<Distribution>> done) const {
  SendQuery(AskDistribution(question),
            ReadingAnswer<sketchd::TDigest>(std::move(done)));
}

absl::StatusOr<Series<Distribution>> DistributionHandle::DescribeBySlice(
    const DistributionQuestion& question) const {
  return QueryBySlice<wire::Kind<sketchd::TDigest>>(*this,
                                                    AskDistribution(question));
}

absl::StatusOr<Groups<Distribution>> DistributionHandle::DescribeByGroup(
    const DistributionQuestion& question, Grouping grouping) const {
  return QueryByGroup<sketchd::TDigest>(*this, grouping,
                                        AskDistribution(question));
}

}  // namespace sketchd::client
