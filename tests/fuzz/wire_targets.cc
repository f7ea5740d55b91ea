#include <google/protobuf/stubs/logging.h>

#include <ranges>

#include "proto/wire/items.h"
#include "proto/wire/parser.h"
#include "server/service/batch_codec.h"
#include "tests/fuzz/targets.h"

namespace sketchd::fuzz {
namespace {

// Gives every valid Items one form.
void Normalize(google::protobuf::Message& message) {
  if (auto* items =
          google::protobuf::DynamicCastToGenerated<v1::Items>(&message)) {
    const auto views = wire::ReadItems(*items, SIZE_MAX);
    if (!views.ok()) return;
    v1::Items packed;
    wire::WritePacked(*views, packed);
    *items = packed;
    return;
  }
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated())
      Normalize(*reflection.MutableMessage(&message, field));
    for (int i = 0;
         field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      Normalize(*reflection.MutableRepeatedMessage(&message, field, i));
  }
}

void CheckSameItems(const wire::ItemsView& view, const absl::Status& malformed,
                    const v1::Items& message) {
  Require(malformed.ok() == wire::CheckForm(message).ok());
  if (!malformed.ok()) return;
  for (const bool ignore_case : {false, true})
    Require(wire::ReadHashes(view, ignore_case) ==
            wire::ReadHashes(message, ignore_case));
}

// The plain operations say what the messages do.
void CheckSameBatch(const Batch& batch, const v1::BatchRequest& request) {
  Require(std::cmp_equal(batch.operations.size(), request.operations_size()) &&
          batch.tag == request.tag() && batch.is_atomic == request.atomic());
  for (const auto& [plain, message] :
       std::views::zip(batch.operations, request.operations())) {
    Require(plain.method == message.request_case());
    if (plain.verb == Operation::kMessage) continue;
    const wire::Addition view =
        plain.malformed.ok() ? batch.ItemsOf({&plain, 1}) : wire::Addition();
    const v1::AddRequest& add = message.add();
    const v1::QueryRequest& query = message.query();
    CheckSameItems(view.items, plain.malformed,
                   plain.verb == Operation::kAdd      ? add.items()
                   : plain.verb == Operation::kRemove ? message.remove().items()
                   : plain.verb == Operation::kCount  ? query.count()
                   : plain.verb == Operation::kTally  ? query.tally()
                                                      : query.contains());
    if (plain.verb != Operation::kAdd || !plain.malformed.ok()) continue;
    Require(plain.name == add.name() && plain.options.report == add.report() &&
            plain.request.value_or(RequestId()).sequence ==
                add.request_id().sequence() &&
            std::ranges::equal(view.weights, add.weights()) &&
            std::cmp_equal(view.values.size(), add.values_size()) &&
            std::cmp_equal(view.documents.size(), add.documents_size()));
  }
}

// The parser takes what protobuf's own does, with the same meaning.
void RunRequest(std::string_view bytes) {
  const google::protobuf::LogSilencer quiet;
  v1::BatchRequest ours;
  v1::BatchRequest theirs;
  const bool parsed = wire::ParseMessage(bytes, ours);
  const bool valid =
      theirs.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  Batch batch;
  const bool is_batch =
      ParseBatch(v1::Operation::REQUEST_NOT_SET, bytes, batch).ok();
  if (valid &&
      std::cmp_less_equal(theirs.operations_size(), wire::kMaxOperations)) {
    Require(is_batch);
    CheckSameBatch(batch, theirs);
  }
  // It may also take a number that is written with needless bytes.
  Require(parsed || !valid);
  if (!valid)
    return Require(!parsed || theirs.ParseFromString(ours.SerializeAsString()));
  Normalize(ours);
  Normalize(theirs);
  Require(ours.SerializeAsString() == theirs.SerializeAsString());
}

Seeds RequestSeeds() {
  v1::BatchRequest batch;
  v1::AddRequest& add = *batch.add_operations()->mutable_add();
  add.set_name("a");
  add.mutable_request_id()->set_sequence(7);
  v1::QueryRequest& query = *batch.add_operations()->mutable_query();
  for (size_t i = 0; i < 30; ++i) {
    add.mutable_items()->add_texts(std::string(i, 'x') +
                                   (i % 2 == 0 ? "é" : ""));
    query.mutable_count()->add_values(std::string(i, '\xff'));
  }
  *add.add_documents()->mutable_items() = add.items();
  return {batch.SerializeAsString(),
          batch.SerializeAsString() + batch.SerializeAsString()};
}

}  // namespace

Target Request() { return {RunRequest, RequestSeeds}; }

}  // namespace sketchd::fuzz
