// The commands that Redis does not have.

#include <algorithm>
#include <ranges>

#include "core/base/format.h"
#include "proto/wire/json.h"
#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr Family kBlocklist{.group = "sketchd", .kind = "blocklist"};
constexpr Family kApi{.group = "sketchd"};

std::string_view NameOf(int verdict) {
  return verdict == v1::VERDICT_CLEAN     ? "clean"
         : verdict == v1::VERDICT_BLOCKED ? "blocked"
         : verdict == v1::VERDICT_ALLOWED ? "allowed"
                                          : "invalid";
}

absl::Status CheckUrls(Request& request) {
  v1::QueryRequest query = request.NewQuery();
  wire::WritePacked(request.rest(), *query.mutable_check());
  request.Send(std::move(query));
  return request.Then([](Answers answers, Replies& out) {
    const auto& verdicts = answers[0].message->query().check().verdicts();
    out.Array(verdicts.size());
    for (const int verdict : verdicts) out.Bulk(NameOf(verdict));
  });
}

template <class In, class Out>
absl::Status CallInJson(LoneRequest& request) {
  In message;
  if (request.arguments.size() > 1)
    SKETCHD_RETURN_IF_ERROR(
        wire::FromJson(std::string(request.arguments[1]), message));
  SKETCHD_ASSIGN_OR_RETURN(const Out response,
                           request.server.Call<Out>(message));
  request.out.Bulk(wire::ToJson(response));
  return absl::OkStatus();
}

#define SKETCHD_METHOD(Name) \
  Method { #Name, CallInJson<v1::Name##Request, v1::Name##Response> }

absl::Status CallMethod(LoneRequest& request) {
  struct Method {
    std::string_view name;
    absl::Status (*call)(LoneRequest&);
  };
  static constexpr std::array kMethods = {
      SKETCHD_METHOD(Add),       SKETCHD_METHOD(Batch),
      SKETCHD_METHOD(Check),     SKETCHD_METHOD(Create),
      SKETCHD_METHOD(Delete),    SKETCHD_METHOD(DropSource),
      SKETCHD_METHOD(EditRules), SKETCHD_METHOD(Get),
      SKETCHD_METHOD(GetStatus), SKETCHD_METHOD(List),
      SKETCHD_METHOD(ListRules), SKETCHD_METHOD(ListSources),
      SKETCHD_METHOD(Locate),    SKETCHD_METHOD(Merge),
      SKETCHD_METHOD(Query),     SKETCHD_METHOD(Remove),
      SKETCHD_METHOD(Rename),    SKETCHD_METHOD(RollBack),
      SKETCHD_METHOD(Snapshot),  SKETCHD_METHOD(Update)};
  if (request.arguments.size() > 2) return WrongArity(request.name);
  const auto method = std::ranges::find_if(
      kMethods, std::bind_front(IsKeyword, request.arguments[0]),
      &Method::name);
  if (method != kMethods.end()) return method->call(request);
  return RedisError(
      "ERR there is no unary method {}; choose one of {}",
      Shown(request.arguments[0]),
      Joined(std::views::transform(kMethods, &Method::name), ", "));
}

#undef SKETCHD_METHOD

}  // namespace

Commands OwnCommands() {
  static constexpr Command kRows[] = {
      {"blocklist.check", kBlocklist, -3, CheckUrls, Command::kReads},
      {"sketchd.call", kApi, -2, CallMethod, Command::kWrites, 0}};
  return kRows;
}

}  // namespace sketchd::redis
