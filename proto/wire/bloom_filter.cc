#include "core/sketch/bloom_filter.h"

#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {

template <>
std::optional<BloomSpec> Kind<BloomFilter>::ReadSpec(const v1::Spec& message) {
  if (!message.has_bloom()) return std::nullopt;
  const v1::BloomSpec& bloom = message.bloom();
  BloomSpec spec{.fixed = bloom.fixed(),
                 .max_bytes = bloom.max_bytes(),
                 .ignore_case = bloom.ignore_case()};
  if (bloom.has_capacity()) spec.capacity = bloom.capacity();
  if (bloom.has_error()) spec.error = bloom.error();
  return spec;
}

template <>
void Kind<BloomFilter>::WriteSpec(const BloomSpec& spec, v1::Spec& message) {
  v1::BloomSpec& bloom = *message.mutable_bloom();
  bloom.set_capacity(spec.capacity);
  bloom.set_error(spec.error);
  bloom.set_fixed(spec.fixed);
  bloom.set_max_bytes(spec.max_bytes);
  bloom.set_ignore_case(spec.ignore_case);
}

template <>
absl::StatusOr<Hashes> Kind<BloomFilter>::ReadInput(
    const BloomSpec& spec, const v1::AddRequest& request) {
  SKETCHD_RETURN_IF_ERROR(CheckOnlyItems(BloomFilter::kName, request));
  return ReadHashes(request.items(), spec.ignore_case);
}

template <>
void Kind<BloomFilter>::WriteReceipt(const Flags& receipt,
                                     v1::AddResponse& response) {
  response.mutable_is_new()->Add(receipt.begin(), receipt.end());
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

}  // namespace sketchd::wire
