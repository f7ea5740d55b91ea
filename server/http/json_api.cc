#include "server/http/json_api.h"

#include <format>
#include <map>

#include "core/base/text.h"
#include "proto/wire/json.h"
#include "proto/wire/time.h"

namespace sketchd::http {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using wire::FromJson;

// A message that a parameter names is just made present, unless it has a short
// form.
absl::Status SetMessage(Message& message, const std::string& value) {
  if (auto* duration = dynamic_cast<google::protobuf::Duration*>(&message)) {
    SKETCHD_ASSIGN_OR_RETURN(const Duration parsed, ParseDuration(value));
    *duration = wire::WriteDuration(parsed);
  } else if (auto* time =
                 dynamic_cast<google::protobuf::Timestamp*>(&message)) {
    SKETCHD_ASSIGN_OR_RETURN(const Instant parsed, ParseInstant(value));
    *time = wire::WriteInstant(parsed);
  } else if (auto* items = dynamic_cast<v1::Items*>(&message)) {
    items->add_values(value);
  } else if (!value.empty()) {
    return InvalidArgument("it takes no value; set its fields after a dot");
  }
  return absl::OkStatus();
}

std::string ValuesOf(const FieldDescriptor& field) {
  if (field.enum_type() == nullptr)
    return std::format("a valid {}", field.type_name());
  std::vector<std::string> names;
  for (int i = 1; i < field.enum_type()->value_count(); ++i)
    names.push_back(field.enum_type()->value(i)->name());
  return std::format("one of {}", Joined(names, ", "));
}

absl::Status SetField(Message& message, const FieldDescriptor* field,
                      const std::string& value) {
  const auto& reflection = *message.GetReflection();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    if (field->type() == FieldDescriptor::TYPE_STRING && !IsUtf8(value))
      return InvalidArgument("it is not UTF-8");
    field->is_repeated() ? reflection.AddString(&message, field, value)
                         : reflection.SetString(&message, field, value);
    return absl::OkStatus();
  }
  // Protobuf's JSON takes any other value in quotes.
  const std::string json = std::format(
      "{}", Quoted(value.empty() && field->type() == FieldDescriptor::TYPE_BOOL
                       ? "true"
                       : value));
  const std::unique_ptr<Message> one(message.New());
  if (!FromJson(std::format("{{{}:{}}}", Quoted(field->name()),
                            field->is_repeated() ? "[" + json + "]" : json),
                *one)
           .ok())
    return InvalidArgument("{} is not {}", Quoted(value), ValuesOf(*field));
  message.MergeFrom(*one);
  return absl::OkStatus();
}

// `path` is field names with dots between.
absl::Status SetParameter(Message& message, std::string_view path,
                          const std::string& value) {
  const std::string name(path.substr(0, path.find('.')));
  const auto& type = *message.GetDescriptor();
  const FieldDescriptor* field = type.FindFieldByName(name);
  if (field == nullptr || (field->message_type() == nullptr && name != path)) {
    std::vector<std::string> names(type.field_count());
    for (int i = 0; i < type.field_count(); ++i)
      names[i] = type.field(i)->name();
    return InvalidArgument("{} has only {}", type.name(), Joined(names, ", "));
  }
  const auto& reflection = *message.GetReflection();
  if (const auto* choice = field->real_containing_oneof()) {
    if (const auto* other = reflection.GetOneofFieldDescriptor(message, choice);
        other != nullptr && other != field)
      return InvalidArgument("it cannot go with {}", other->name());
  }
  if (field->message_type() == nullptr) return SetField(message, field, value);
  if (field->is_repeated()) return InvalidArgument("it needs a POST with JSON");
  Message& inner = *reflection.MutableMessage(&message, field);
  return name == path
             ? SetMessage(inner, value)
             : SetParameter(inner, path.substr(name.size() + 1), value);
}

template <class In, class Out>
absl::StatusOr<std::string> Serve(const BlockingService& service,
                                  const Request& request) {
  In message;
  if (!request.body.empty())
    SKETCHD_RETURN_IF_ERROR(FromJson(request.body, message));
  for (const auto& [name, value] : request.parameters) {
    if (name.empty()) continue;
    SKETCHD_RETURN_IF_ERROR(
        Annotate(SetParameter(message, name, value),
                 std::format("the parameter {}", Quoted(name))));
  }
  SKETCHD_ASSIGN_OR_RETURN(const Out response, service.Call<Out>(message));
  return wire::ToJson(response) + "\n";
}

int HttpStatusOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kUnimplemented:
      return 405;
    case kResourceExhausted:
      return 429;
    case kUnavailable:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

absl::StatusOr<std::string> AnswerInJson(const BlockingService& service,
                                         const Request& request) {
  using Endpoint =
      absl::StatusOr<std::string>(const BlockingService&, const Request&);
  static const auto& endpoints = *new std::map<std::string, Endpoint*>{
      {"/v1/info", Serve<v1::GetRequest, v1::GetResponse>},
      {"/v1/list", Serve<v1::ListRequest, v1::ListResponse>},
      {"/v1/query", Serve<v1::QueryRequest, v1::QueryResponse>},
      {"/v1/rules", Serve<v1::ListRulesRequest, v1::ListRulesResponse>},
      {"/v1/sources", Serve<v1::ListSourcesRequest, v1::ListSourcesResponse>},
      {"/v1/status", Serve<v1::GetStatusRequest, v1::GetStatusResponse>}};
  if (const auto found = endpoints.find(request.path); found != endpoints.end())
    return found->second(service, request);
  std::vector<std::string_view> paths;
  for (const auto& [path, endpoint] : endpoints) paths.push_back(path);
  return NotFound("there is nothing at this path; try /, /metrics or {}",
                  Joined(paths, ", "));
}

Response ErrorResponse(const absl::Status& error) {
  v1::Failure failure;
  failure.set_code(error.raw_code());
  failure.set_message(Printable(MessageOf(error)));
  Response response{HttpStatusOf(error.code()), "application/json",
                    wire::ToJson(failure) + "\n"};
  if (absl::IsUnauthenticated(error))
    response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (absl::IsUnimplemented(error))
    response.headers.emplace_back("Allow", "GET, HEAD, POST");
  return response;
}

}  // namespace sketchd::http
