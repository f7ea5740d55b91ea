#include "server/http/safe_browsing_api.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "core/blocklist/characters.h"
#include "server/safe_browsing/messages.h"

namespace sketchd::http {
namespace {

constexpr char kProtobuf[] = "application/x-protobuf";
constexpr std::string_view kOneListPath = "/v5/hashList/";
constexpr size_t kMaxLists = 32;

// Clients use either alphabet, and Firefox does not escape "+", which then
// arrives as a space.
std::optional<std::string> FromBase64(const std::string& text) {
  std::string bytes;
  if (!absl::Base64Unescape(
          absl::StrReplaceAll(text, {{" ", "+"}, {"-", "+"}, {"_", "/"}}),
          &bytes))
    return std::nullopt;
  return bytes;
}

absl::Status CheckListNames(std::span<const std::string> names) {
  constexpr blocklist::Characters kNameCharacters("az09", "-");
  const auto is_name = [&](const std::string& name) {
    return !name.empty() && name.size() <= 64 && kNameCharacters.HasAll(name) &&
           std::ranges::count(names, name) == 1;
  };
  if (!names.empty() && names.size() <= kMaxLists &&
      std::ranges::all_of(names, is_name))
    return absl::OkStatus();
  return InvalidArgument("give 1 to {} different names, such as names=se-4b",
                         kMaxLists);
}

}  // namespace

std::string AuthorizationOrKey(const Request& request) {
  if (!request.authorization.empty()) return request.authorization;
  for (const auto& [name, value] : request.parameters) {
    // No token has a space, so that was an unescaped "+".
    if (name == "key")
      return "Bearer " + absl::StrReplaceAll(value, {{" ", "+"}});
  }
  return "";
}

absl::StatusOr<HashQuery> HashQuery::Parse(const Pairs& parameters) {
  HashQuery query;
  for (const auto& [name, value] : parameters) {
    if (name == "names") {
      query.names.push_back(value);
    } else if (name == "version") {
      // One that is damaged is as good as none.
      query.versions.push_back(FromBase64(value).value_or(""));
    } else if (name == "hashPrefixes" || name == "hash_prefixes") {
      const std::string prefix = FromBase64(value).value_or("");
      if (prefix.size() != sizeof(safe_browsing::Prefix))
        return InvalidArgument(
            "each of hashPrefixes must be 4 bytes in base64");
      query.prefixes.push_back(safe_browsing::PrefixOf(prefix));
    }
  }
  if (query.versions.size() > kMaxLists)
    return InvalidArgument("give at most {} versions", kMaxLists);
  return query;
}

absl::StatusOr<Response> AnswerSafeBrowsing(const BlockingService& service,
                                            const Request& request) {
  if (!service.service.publisher().publishes_any())
    return NotFound(
        "this server publishes no list; start it with --safe-browsing");
  SKETCHD_ASSIGN_OR_RETURN(HashQuery query,
                           HashQuery::Parse(request.parameters));
  Response response{200, kProtobuf};
  if (IsHashSearch(request)) {
    if (query.prefixes.empty())
      return InvalidArgument("give some hashPrefixes");
    SKETCHD_ASSIGN_OR_RETURN(
        response.body,
        service.service.SearchHashes(service.caller, query.prefixes));
    return response;
  }

  const bool is_batch = request.path == "/v5/hashLists:batchGet";
  if (!is_batch && !request.path.starts_with(kOneListPath))
    return NotFound(
        "there is nothing at this path; try /v5/hashLists:batchGet or "
        "/v5/hashes:search");
  if (!is_batch) query.names = {request.path.substr(kOneListPath.size())};
  SKETCHD_RETURN_IF_ERROR(CheckListNames(query.names));
  SKETCHD_ASSIGN_OR_RETURN(const auto lists,
                           service.service.GetHashLists(
                               service.caller, query.names, query.versions));
  for (const safe_browsing::SharedBytes& list : lists) {
    if (is_batch)
      response.shared.push_back(std::make_shared<std::string>(
          safe_browsing::WriteBatchHeader(list->size())));
    response.shared.push_back(list);
  }
  return response;
}

}  // namespace sketchd::http
