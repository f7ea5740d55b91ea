// The Bloom and cuckoo filters, whose messages have the same fields.

#include "core/sketch/bloom_filter.h"
#include "core/sketch/cuckoo_filter.h"
#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {
namespace {

template <Filter S>
FilterSpec<S> ReadFields(const auto& message) {
  FilterSpec<S> spec{.fixed = message.fixed(),
                     .max_bytes = message.max_bytes(),
                     .ignore_case = message.ignore_case()};
  if (message.has_capacity()) spec.capacity = message.capacity();
  if (message.has_error()) spec.error = message.error();
  return spec;
}

void WriteFields(const auto& spec, auto& message) {
  message.set_capacity(spec.capacity);
  message.set_error(spec.error);
  message.set_fixed(spec.fixed);
  message.set_max_bytes(spec.max_bytes);
  message.set_ignore_case(spec.ignore_case);
}

}  // namespace

template <>
std::optional<BloomSpec> Kind<BloomFilter>::ReadSpec(const v1::Spec& message) {
  if (!message.has_bloom()) return std::nullopt;
  return ReadFields<BloomFilter>(message.bloom());
}

template <>
void Kind<BloomFilter>::WriteSpec(const BloomSpec& spec, v1::Spec& message) {
  WriteFields(spec, *message.mutable_bloom());
}

template <>
absl::StatusOr<Hashes> Kind<BloomFilter>::ReadInput(const BloomSpec& spec,
                                                    const Addition& add) {
  SKETCHD_RETURN_IF_ERROR(CheckTakes(BloomFilter::kName, kItems, add));
  return ReadHashes(add.items, spec.ignore_case);
}

template <>
bool Kind<BloomFilter>::Answers(v1::QueryRequest::QuestionCase question) {
  return question == v1::QueryRequest::kContains;
}

template <>
absl::StatusOr<Hashes> Kind<BloomFilter>::ReadQuestion(
    const BloomSpec& spec, const v1::QueryRequest& request) {
  return ReadHashes(request.contains(), spec.ignore_case);
}

template <>
void Kind<BloomFilter>::WriteAnswer(const Membership& answer,
                                    v1::QueryResponse& response) {
  v1::ContainsAnswer& contains = *response.mutable_contains();
  contains.mutable_present()->Add(answer.present.begin(), answer.present.end());
  contains.set_error(answer.error);
}

template <>
Membership Kind<BloomFilter>::ReadAnswer(const v1::QueryResponse& response) {
  const v1::ContainsAnswer& contains = response.contains();
  return {{contains.present().begin(), contains.present().end()},
          contains.error()};
}

template <>
std::optional<CuckooSpec> Kind<CuckooFilter>::ReadSpec(
    const v1::Spec& message) {
  if (!message.has_cuckoo()) return std::nullopt;
  return ReadFields<CuckooFilter>(message.cuckoo());
}

template <>
void Kind<CuckooFilter>::WriteSpec(const CuckooSpec& spec, v1::Spec& message) {
  WriteFields(spec, *message.mutable_cuckoo());
}

template <>
absl::StatusOr<CuckooEdit> Kind<CuckooFilter>::ReadInput(const CuckooSpec& spec,
                                                         const Addition& add) {
  SKETCHD_RETURN_IF_ERROR(CheckTakes(CuckooFilter::kName, kItems, add));
  SKETCHD_ASSIGN_OR_RETURN(Hashes hashes,
                           ReadHashes(add.items, spec.ignore_case));
  return CuckooEdit{std::move(hashes)};
}

template <>
absl::StatusOr<CuckooEdit> Kind<CuckooFilter>::ReadRemoval(
    const CuckooSpec& spec, const ItemsView& items) {
  SKETCHD_ASSIGN_OR_RETURN(Hashes hashes, ReadHashes(items, spec.ignore_case));
  return CuckooEdit{std::move(hashes), /*remove=*/true};
}

template <>
bool Kind<CuckooFilter>::Answers(v1::QueryRequest::QuestionCase question) {
  return question == v1::QueryRequest::kContains ||
         question == v1::QueryRequest::kTally;
}

template <>
absl::StatusOr<Hashes> Kind<CuckooFilter>::ReadQuestion(
    const CuckooSpec& spec, const v1::QueryRequest& request) {
  return ReadHashes(request.contains(), spec.ignore_case);
}

template <>
void Kind<CuckooFilter>::WriteAnswer(const Membership& answer,
                                     v1::QueryResponse& response) {
  Kind<BloomFilter>::WriteAnswer(answer, response);
}

}  // namespace sketchd::wire
