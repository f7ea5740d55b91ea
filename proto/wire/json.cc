#include "proto/wire/json.h"

#include <google/protobuf/util/json_util.h>

#include "core/base/text.h"

namespace sketchd::wire {

void AddTexts(v1::QueryResponse& response) {
  for (v1::QueryResponse& slice : *response.mutable_slices()) AddTexts(slice);
  for (v1::QueryResponse& group : *response.mutable_groups()) AddTexts(group);
  if (response.has_top()) {
    for (v1::TopRow& row : *response.mutable_top()->mutable_rows())
      row.set_text(Escaped(row.item()));
  } else if (response.has_similar()) {
    for (v1::Match& match : *response.mutable_similar()->mutable_matches())
      match.set_text(Escaped(match.id()));
  } else if (response.has_clusters()) {
    for (v1::Cluster& cluster :
         *response.mutable_clusters()->mutable_clusters()) {
      cluster.clear_texts();
      for (const std::string& id : cluster.ids())
        cluster.add_texts(Escaped(id));
    }
  }
}

absl::Status FromJson(const std::string& json,
                      google::protobuf::Message& message) {
  const auto status =
      google::protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return absl::OkStatus();
  return InvalidArgument("not a valid {}: {}", message.GetDescriptor()->name(),
                         std::string(Trim(status.message().ToString().substr(
                             0, status.message().find('\n')))));
}

std::string ToJson(const google::protobuf::Message& message) {
  v1::QueryResponse with_texts;
  const bool is_answer = message.GetDescriptor() == with_texts.GetDescriptor();
  if (is_answer) {
    with_texts.CopyFrom(message);
    AddTexts(with_texts);
  }
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  // Only an `Any` field could fail, and the API has none.
  google::protobuf::util::MessageToJsonString(is_answer ? with_texts : message,
                                              &json, options);
  return json;
}

}  // namespace sketchd::wire
