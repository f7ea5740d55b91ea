#include "client/sketches.h"

#include <utility>

#include "proto/wire/kind.h"

namespace sketchd::client {
namespace {

// Adapts `done` to take the response message, which `read` converts.
template <class T>
auto Reading(auto read, Callback<absl::StatusOr<T>> done) {
  return [read, done = std::move(done)](const auto& response) mutable {
    response.ok() ? done(read(*response)) : done(response.status());
  };
}

template <Stored S>
auto ReadingAnswer(Callback<absl::StatusOr<typename S::Answer>> done) {
  const auto read = [](const v1::OperationResult& result) {
    return wire::Kind<S>::ReadAnswer(result.query());
  };
  return Reading(read, std::move(done));
}

auto ReadingStatus(Callback<absl::Status> done) {
  return [done = std::move(done)](const auto& response) mutable {
    done(response.status());
  };
}

}  // namespace

absl::StatusOr<bool> BloomFilter::Add(std::string_view item) const {
  SKETCHD_ASSIGN_OR_RETURN(const Flags is_new, AddMany({item}));
  return is_new.at(0) != 0;
}

absl::StatusOr<Flags> BloomFilter::AddMany(const ItemList& items) const {
  return Await<absl::StatusOr<Flags>>(
      [&](auto done) { AddMany(items, std::move(done)); });
}

void BloomFilter::AddMany(const ItemList& items,
                          Callback<absl::StatusOr<Flags>> done) const {
  const auto read = [](const v1::OperationResult& result) {
    return Flags(result.add().is_new().begin(), result.add().is_new().end());
  };
  SendAdd(items.view(), {}, Reading(read, std::move(done)));
}

absl::StatusOr<bool> BloomFilter::Contains(std::string_view item) const {
  SKETCHD_ASSIGN_OR_RETURN(const Membership answer, ContainsMany({item}));
  return answer.present.at(0) != 0;
}

absl::StatusOr<Membership> BloomFilter::ContainsMany(
    const ItemList& items) const {
  return Await<absl::StatusOr<Membership>>(
      [&](auto done) { ContainsMany(items, std::move(done)); });
}

void BloomFilter::ContainsMany(
    const ItemList& items, Callback<absl::StatusOr<Membership>> done) const {
  SendQuery(items.view(), &v1::QueryRequest::mutable_contains,
            ReadingAnswer<sketchd::BloomFilter>(std::move(done)));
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

absl::Status HyperLogLog::Add(std::string_view item) const {
  return AddMany({item});
}

absl::Status HyperLogLog::AddMany(const ItemList& items) const {
  return Await<absl::Status>(
      [&](auto done) { AddMany(items, std::move(done)); });
}

void HyperLogLog::AddMany(const ItemList& items,
                          Callback<absl::Status> done) const {
  SendAdd(items.view(), {}, ReadingStatus(std::move(done)));
}

absl::StatusOr<DistinctCount> HyperLogLog::Distinct() const {
  return Await<absl::StatusOr<DistinctCount>>(
      [&](auto done) { Distinct(std::move(done)); });
}

void HyperLogLog::Distinct(Callback<absl::StatusOr<DistinctCount>> done) const {
  v1::QueryRequest request;
  request.mutable_distinct();
  SendQuery(std::move(request),
            ReadingAnswer<sketchd::HyperLogLog>(std::move(done)));
}

absl::StatusOr<Ranking> TopK::Top(uint64_t rows) const {
  return Await<absl::StatusOr<Ranking>>(
      [&](auto done) { Top(rows, std::move(done)); });
}

void TopK::Top(uint64_t rows, Callback<absl::StatusOr<Ranking>> done) const {
  v1::QueryRequest request;
  request.mutable_top()->set_k(rows);
  SendQuery(std::move(request), ReadingAnswer<sketchd::TopK>(std::move(done)));
}

absl::Status TDigest::Add(double value, uint64_t weight) const {
  return AddMany({&value, 1}, {&weight, 1});
}

absl::Status TDigest::AddMany(std::span<const double> values,
                              std::span<const uint64_t> weights) const {
  return Await<absl::Status>(
      [&](auto done) { AddMany(values, weights, std::move(done)); });
}

void TDigest::AddMany(std::span<const double> values,
                      std::span<const uint64_t> weights,
                      Callback<absl::Status> done) const {
  SendAdd(values, weights, ReadingStatus(std::move(done)));
}

absl::StatusOr<double> TDigest::Quantile(double fraction) const {
  SKETCHD_ASSIGN_OR_RETURN(const Distribution answer,
                           Describe({.quantiles = {fraction}}));
  if (answer.total_weight == 0)
    return FailedPrecondition("{:?} is empty", name());
  return answer.quantiles.at(0);
}

absl::StatusOr<Distribution> TDigest::Describe(
    const DistributionQuestion& question) const {
  return Await<absl::StatusOr<Distribution>>(
      [&](auto done) { Describe(question, std::move(done)); });
}

void TDigest::Describe(const DistributionQuestion& question,
                       Callback<absl::StatusOr<Distribution>> done) const {
  v1::QueryRequest request;
  v1::DistributionQuestion& asked = *request.mutable_distribution();
  asked.mutable_quantiles()->Add(question.quantiles.begin(),
                                 question.quantiles.end());
  asked.mutable_ranks()->Add(question.ranks.begin(), question.ranks.end());
  SendQuery(std::move(request),
            ReadingAnswer<sketchd::TDigest>(std::move(done)));
}

}  // namespace sketchd::client
