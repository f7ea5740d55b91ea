// BlocklistService's calls that change nothing.

#include <algorithm>
#include <utility>

#include "core/blocklist/protected_hosts.h"
#include "proto/wire/blocklist.h"
#include "proto/wire/time.h"
#include "server/service/partition_service.h"
#include "server/service/query.h"
#include "server/service/selection.h"

namespace sketchd {
namespace {

using blocklist::RuleSet;

// Gives `use` the list, which changes wait for meanwhile.
absl::Status ReadList(Partition& partition, const std::string& name, auto use,
                      bool peek = false) {
  SKETCHD_ASSIGN_OR_RETURN(const ObjectPtr object,
                           LookupBlocklist(partition, name));
  if (!peek) partition.NoteUse(name, object);
  return use(*object->Read()->As<Blocklist>());
}

absl::StatusOr<RuleSet> RulesAskedFor(const Blocklist& list,
                                      const v1::ListRulesRequest& request) {
  if (!request.has_source()) {
    SKETCHD_ASSIGN_OR_RETURN(const blocklist::Own own,
                             wire::ReadOwn(request.own()));
    return list.own(own);
  }
  const auto found = list.sources().find(request.source());
  if (found == list.sources().end())
    return blocklist::NoSuchSource(request.source());
  return found->second.rules;
}

// A page ends between two keys, so the next key is all that the next page
// needs.
void WritePage(RuleSet::Range rules, const RuleSet& held_back,
               v1::ListRulesResponse& response) {
  constexpr size_t kPageBytes = 1 << 20;
  size_t bytes = 0;
  Hash last = 0;
  for (const blocklist::Rule rule : rules) {
    if (std::exchange(last, rule.key) != rule.key && bytes >= kPageBytes)
      return response.set_next_page_token(rule.key);
    if (IsHeldBack(rule, held_back))
      response.add_held_back(response.rules_size());
    v1::Rule& message = IsException(rule.effect) ? *response.add_exceptions()
                                                 : *response.add_rules();
    message.set_scope(wire::WriteScope(rule.scope));
    message.set_text(std::string(rule.text));
    bytes += message.ByteSizeLong();
  }
}

}  // namespace

Task PartitionService::Call(const v1::CheckRequest& request,
                            v1::CheckResponse& response) {
  const ObjectPtr object = partition_.Find(request.name());
  SKETCHD_CO_RETURN_IF_ERROR(co_await AwaitReadable(object));
  const auto urls = wire::ReadUrls(request.urls());
  SKETCHD_CO_RETURN_IF_ERROR(urls.status());
  co_return ReadList(partition_, request.name(), [&](const Blocklist& list) {
    wire::WriteVerdicts(list.Check(*urls), *response.mutable_answer());
    if (object) CountChecks(*object, response.answer());
    return absl::OkStatus();
  });
}

Task PartitionService::Call(const v1::ListSourcesRequest& request,
                            v1::ListSourcesResponse& response) {
  co_await OnWorker(workers_);
  const ObjectPtr object = partition_.Find(request.name());
  const auto write = [&](const Blocklist& list) {
    response.set_version(list.filter().version());
    if (object) {
      response.set_checked(object->checks().checked);
      response.set_blocked(object->checks().blocked);
    }
    for (const auto& [name, source] : list.sources()) {
      v1::SourceInfo& info = *response.add_sources();
      info.set_name(name);
      info.set_rules(source.rules.size());
      // The store's stamps are times in microseconds.
      *info.mutable_loaded_at() =
          wire::WriteInstant(Instant(Duration(source.loaded / 1'000)));
      info.set_can_roll_back(source.undo.has_value());
    }
    return absl::OkStatus();
  };
  co_return ReadList(partition_, request.name(), write, /*peek=*/true);
}

Task PartitionService::Call(const v1::ListRulesRequest& request,
                            v1::ListRulesResponse& response) {
  co_await OnWorker(workers_);
  const auto write = [&](const Blocklist& list) {
    SKETCHD_ASSIGN_OR_RETURN(const RuleSet rules, RulesAskedFor(list, request));
    WritePage(rules.From(request.page_token()),
              request.has_source() ? list.held_back() : RuleSet(), response);
    return absl::OkStatus();
  };
  co_return ReadList(partition_, request.name(), write, /*peek=*/true);
}

absl::Status PartitionService::Download(const v1::PullRequest& request,
                                        const Consumer& send) {
  std::optional<Blocklist> copy;
  SKETCHD_RETURN_IF_ERROR(
      ReadList(partition_, request.name(), [&](const Blocklist& list) {
        copy = list;
        return absl::OkStatus();
      }));
  if (request.key_scheme() < copy->filter().least_key_scheme()) {
    return FailedPrecondition(
        "this client {}, so its copy of the filter would clear some URLs that "
        "are blocked; upgrade it",
        request.key_scheme() < 2 ? "reads URLs in an older way"
                                 : "knows no address ranges");
  }
  const std::string update = copy->FilterUpdateFrom(request.version());
  copy.reset();
  return send(update);
}

}  // namespace sketchd
