#include "core/sketch/top_k.h"

#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {

template <>
std::optional<TopKSpec> Kind<TopK>::ReadSpec(const v1::Spec& message) {
  if (!message.has_topk()) return std::nullopt;
  TopKSpec spec{.ignore_case = message.topk().ignore_case()};
  if (message.topk().has_k()) spec.k = message.topk().k();
  return spec;
}

template <>
void Kind<TopK>::WriteSpec(const TopKSpec& spec, v1::Spec& message) {
  message.mutable_topk()->set_k(spec.k);
  message.mutable_topk()->set_ignore_case(spec.ignore_case);
}

template <>
absl::StatusOr<WeightedItems> Kind<TopK>::ReadInput(const TopKSpec& spec,
                                                    const Addition& add) {
  SKETCHD_RETURN_IF_ERROR(CheckTakes(TopK::kName, kItems | kWeights, add));
  SKETCHD_ASSIGN_OR_RETURN(const auto items, ReadItems(add.items));
  return WeightedItems::Of(items, add.weights, spec.ignore_case);
}

template <>
bool Kind<TopK>::Answers(v1::QueryRequest::QuestionCase question) {
  return question == v1::QueryRequest::kTop ||
         question == v1::QueryRequest::kTally;
}

template <>
absl::StatusOr<uint64_t> Kind<TopK>::ReadQuestion(
    const TopKSpec& spec, const v1::QueryRequest& request) {
  return request.top().k() == 0 ? spec.k : std::min(request.top().k(), spec.k);
}

template <>
void Kind<TopK>::WriteAnswer(const Ranking& answer,
                             v1::QueryResponse& response) {
  v1::TopAnswer& top = *response.mutable_top();
  for (const Ranking::Row& row : answer.rows) {
    v1::TopRow& message = *top.add_rows();
    message.set_item(row.item);
    message.set_lower(row.lower);
    message.set_upper(row.upper);
    message.set_certain(row.certain);
  }
  top.set_max_unlisted(answer.max_unlisted);
  top.set_total_weight(answer.total_weight);
}

template <>
Ranking Kind<TopK>::ReadAnswer(const v1::QueryResponse& response) {
  const v1::TopAnswer& top = response.top();
  Ranking ranking{{}, top.max_unlisted(), top.total_weight()};
  for (const v1::TopRow& row : top.rows()) {
    ranking.rows.push_back(
        {row.item(), row.lower(), row.upper(), row.certain()});
  }
  return ranking;
}

}  // namespace sketchd::wire
