#include "server/service/batch_routes.h"

#include "proto/wire/parser.h"
#include "server/service/batch_codec.h"
#include "server/service/batch_reads.h"
#include "server/service/writes.h"

namespace sketchd {

namespace {

// For an operation that did not come in protobuf's bytes. It has only the
// fields that the Redis door uses.
absl::Status WriteRequest(const Batch& batch, const Operation& operation,
                          v1::Operation& message) {
  if (operation.message) return message = *operation.message, absl::OkStatus();
  const wire::Addition all = batch.ItemsOf({&operation, 1});
  const auto write = [&](auto& request, v1::Items& items) {
    request.set_kind(std::string(operation.kind));
    wire::WritePacked(all.items.items, items);
  };
  if (operation.verb == Operation::kRemove) {
    v1::RemoveRequest& remove = *message.mutable_remove();
    remove.set_name(std::string(operation.name));
    write(remove, *remove.mutable_items());
  } else if (operation.verb == Operation::kAdd) {
    v1::AddRequest& add = *message.mutable_add();
    add.set_name(std::string(operation.name));
    write(add, *add.mutable_items());
    if (operation.form == wire::ItemsView::kNone) add.clear_items();
    add.mutable_values()->Add(all.values.begin(), all.values.end());
    add.mutable_weights()->Add(all.weights.begin(), all.weights.end());
    add.set_report(operation.options.report);
    add.set_if_absent(operation.options.if_absent);
    add.set_any_spec(operation.options.any_spec);
    if (operation.create)
      return wire::Parse(*operation.create, *add.mutable_create());
  } else {
    v1::QueryRequest& query = *message.mutable_query();
    query.add_names(std::string(operation.name));
    write(query,
          operation.verb == Operation::kContains ? *query.mutable_contains()
          : operation.verb == Operation::kCount  ? *query.mutable_count()
                                                 : *query.mutable_tally());
  }
  return absl::OkStatus();
}

// The reverse for its answer. The parts that it lacks are empty.
void ReadResult(const v1::OperationResult& result, Answer& answer) {
  const v1::AddResponse& add = result.add();
  const v1::QueryResponse& query = result.query();
  for (const auto* flags :
       {&add.is_new(), &result.remove().found(), &query.contains().present(),
        &query.tally().in_top()})
    answer.flags.insert(answer.flags.end(), flags->begin(), flags->end());
  for (const auto* counts :
       {&add.counts(), &query.count().estimates(), &query.tally().counts()})
    answer.report.counts.insert(answer.report.counts.end(), counts->begin(),
                                counts->end());
  answer.created = add.created();
  answer.report.changed = add.changed();
  answer.report.left.assign_range(add.left());
  answer.total_weight = query.count().total_weight();
}

}  // namespace

absl::Status CheckStaysAtHome(const Operation& operation,
                              const Router& router) {
  const bool is_rename = operation.method == v1::Operation::kRename;
  if (!is_rename && !IsOneStepMerge(operation)) return absl::OkStatus();
  for (const std::string& other : SelectionOf(operation).names) {
    if (router.PartitionOf(other) == router.PartitionOf(operation.name))
      continue;
    return FailedPrecondition(
        "{} and {} are in different partitions; give both names the same "
        "tag, as in {{seen}}:new and {{seen}}{}",
        Quoted(operation.name), Quoted(other),
        is_rename ? ", or merge and delete" : "");
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> OnlyPartitionOf(const Batch& batch,
                                         const Router& router) {
  if (router.partitions() == 1) return 0;
  std::optional<std::string> first;
  for (const Operation& operation : batch.operations) {
    Read::Selection all = SelectionOf(operation);
    if (!operation.name.empty()) all.names.emplace_back(operation.name);
    for (const std::string& prefix : all.prefixes) {
      all.names.push_back(prefix);
      if (HasTag(prefix)) continue;
      return FailedPrecondition(
          "an atomic batch must stay in one partition, so the prefix {} needs "
          "a whole tag, as in {{user}}:",
          Quoted(prefix));
    }
    for (const std::string& name : all.names) {
      if (!first) first = name;
      if (router.PartitionOf(name) == router.PartitionOf(*first)) continue;
      return FailedPrecondition(
          "an atomic batch must stay in one partition, and {} and {} are in "
          "different ones; give them the same tag, as in {{user}}:a and "
          "{{user}}:b",
          Quoted(*first), Quoted(name));
    }
  }
  return router.PartitionOf(first.value_or(""));
}

Task Forward(Batch& batch, std::span<const Operation> some, uint32_t partition,
             const Caller& caller, const Router& router) {
  v1::BatchRequest request;
  request.set_atomic(batch.is_atomic);
  if (const std::optional<RequestId> id = batch.SharedIdAt(some[0])) {
    v1::RequestId& message = *request.mutable_request_id();
    message.set_client(std::string(id->client));
    message.set_sequence(id->sequence);
    message.set_confirmed(id->confirmed);
    message.set_index(id->index);
  }
  for (const Operation& operation : some) {
    v1::Operation& message = *request.add_operations();
    SKETCHD_CO_RETURN_IF_ERROR(operation.bytes
                                   ? ParseOperation(operation, message)
                                   : WriteRequest(batch, operation, message));
  }
  v1::BatchResponse response;
  SKETCHD_CO_RETURN_IF_ERROR(
      co_await router.Forward(partition, caller, request, response));
  if (response.results_size() != request.operations_size())
    co_return Unknown("the partition's holder left out some answers");
  for (int next = 0; const Operation& operation : some) {
    v1::OperationResult& result = batch.NewResultFor(operation);
    result.Swap(response.mutable_results(next++));
    batch.AnswerTo(operation).status = {
        static_cast<absl::StatusCode>(result.failure().code()),
        result.failure().message()};
    if (!operation.bytes) ReadResult(result, batch.AnswerTo(operation));
  }
  co_return absl::OkStatus();
}

}  // namespace sketchd
