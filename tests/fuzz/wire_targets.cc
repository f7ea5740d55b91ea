#include <google/protobuf/stubs/logging.h>

#include "proto/wire/items.h"
#include "proto/wire/parser.h"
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

// The parser takes what protobuf's own does, with the same meaning.
void RunRequest(std::string_view bytes) {
  const google::protobuf::LogSilencer quiet;
  v1::BatchRequest ours;
  v1::BatchRequest theirs;
  const bool parsed = wire::ParseMessage(bytes, ours);
  const bool valid =
      theirs.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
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
