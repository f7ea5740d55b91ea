// BlocklistService's writes. Rules get their canonical form here, before the
// log.

#include <deque>
#include <format>
#include <utility>

#include "core/base/text.h"
#include "proto/wire/blocklist.h"
#include "proto/wire/items.h"
#include "server/service/partition_service.h"
#include "server/service/selection.h"

namespace sketchd {
namespace {

using blocklist::Change;
using blocklist::Own;
using blocklist::RuleSet;
using blocklist::Scope;

absl::StatusOr<Action> ChangeTo(const Partition& partition,
                                const std::string& name, Change change) {
  SKETCHD_ASSIGN_OR_RETURN(const ObjectPtr object,
                           LookupBlocklist(partition, name));
  return action::Edit{object->spec(), std::move(change)};
}

// A load, up to the point where it is tried or logged.
struct Loading {
  Change change(const v1::LoadCommit& commit) const {
    const blocklist::LoadSource load{commit.source(), records,
                                     commit.allow_shrink()};
    if (commit.has_folder())
      return {blocklist::LoadFile{load, commit.folder(),
                                  commit.file_names_source()}};
    return {load};
  }

  // Its copies on the way through the log, and what applying it makes of the
  // rules that it replaces: a copy for rollback, and a list of their prefixes.
  uint64_t passing_bytes(const v1::LoadCommit& commit) const {
    const auto old = list.sources().find(commit.source());
    return (kCopiesInTransit - 1) * records.size() +
           (old == list.sources().end() ? 0
                                        : old->second.rules.bytes() * 3 / 2);
  }

  ObjectPtr object;  // Null if the list is to be created.
  Blocklist list;
  std::string records;
};

absl::StatusOr<Loading> FinishFeed(const Partition& partition,
                                   const v1::LoadCommit& commit,
                                   FeedUpload& upload,
                                   v1::LoadResponse& response) {
  const absl::StatusOr<ObjectPtr> object =
      LookupBlocklist(partition, commit.name());
  if (!absl::IsNotFound(object.status()))
    SKETCHD_RETURN_IF_ERROR(object.status());
  Loading loading{object.value_or(nullptr),
                  object.ok() ? *(*object)->Read()->As<Blocklist>()
                              : *Blocklist::Create({})};
  upload.parts = {};
  SKETCHD_ASSIGN_OR_RETURN(loading.records,
                           upload.builder.Finish(loading.list.held_back()));
  upload.memory.Set(loading.records.size());
  wire::AddReport(upload.builder.report(), response);
  return loading;
}

// A bare name means the site, as it does in a feed.
Scope ScopeAsTyped(std::string_view text) {
  if (blocklist::IsRange(text)) return Scope::kRange;
  return blocklist::IsWildcard(text) || text.find_first_of("/\\?#") == text.npos
             ? Scope::kDomain
             : Scope::kUrl;
}

absl::StatusOr<RuleSet> ParseOwn(const v1::EditRulesRequest& request, Own set) {
  SKETCHD_ASSIGN_OR_RETURN(std::optional<Scope> scope,
                           wire::ReadScope(request.scope()));
  if (scope == Scope::kAdblock)
    return InvalidArgument("only a feed can have rules in Adblock's syntax");
  if (set == Own::kProtected) {
    if (scope) return InvalidArgument("a protected host takes no scope");
    scope = Scope::kHost;
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto urls, wire::ReadItems(request.urls()));
  blocklist::RuleParser parser;
  std::deque<std::string> texts;
  std::vector<blocklist::Rule> rules;
  for (const std::string_view url : urls) {
    absl::StatusOr<blocklist::Rule> rule =
        parser.Parse(url, scope ? *scope : ScopeAsTyped(url));
    if (rule.ok() && !scope && !blocklist::IsWildcard(url) &&
        rule->scope == Scope::kDomain && blocklist::IsPublicSuffix(rule->text))
      rule = InvalidArgument(
          "that is a public suffix; to mean every site under it, give the "
          "scope domain");
    if (!rule.ok())
      return Annotate(rule.status(),
                      std::format("\"{}\"", Printable(url.substr(0, 200))));
    rule->text = texts.emplace_back(rule->text);
    rules.push_back(*rule);
  }
  return RuleSet::Of(std::move(rules));
}

}  // namespace

absl::Status FeedUpload::Add(const v1::LoadRequest& request) {
  SKETCHD_ASSIGN_OR_RETURN(const auto texts, wire::ReadUrls(request.entries()));
  for (const size_t count : {request.scopes_size(), request.lines_size()}) {
    if (count == 0 || count == texts.size()) continue;
    return InvalidArgument("give a scope and a line for each entry, or none");
  }
  for (int i = 0; i < std::ssize(texts); ++i) {
    SKETCHD_ASSIGN_OR_RETURN(
        const auto scope,
        wire::ReadScope(request.scopes().empty() ? 0 : request.scopes(i)));
    ++entries;
    SKETCHD_RETURN_IF_ERROR(builder.Add(
        texts[i], scope, request.lines().empty() ? entries : request.lines(i)));
  }
  // The builder's bytes are copied as they grow, and when they are sorted.
  return memory.Grow(2 * builder.bytes() + part_bytes - memory.bytes());
}

Task PartitionService::WriteChange(const auto& request, auto& response,
                                   Preparer prepare) {
  Outcome outcome;
  SKETCHD_CO_RETURN_IF_ERROR(
      co_await Write(request.name(), RequestIdIn(request), prepare, outcome));
  // A reused request id can bring the outcome of another kind of write.
  if (!outcome.result || !outcome.result->receipt) co_return absl::OkStatus();
  if (const auto* changed =
          std::get_if<blocklist::Changed>(&*outcome.result->receipt))
    *response.mutable_change() = wire::WriteChange(*changed);
  if constexpr (requires { response.created(); })
    response.set_created(outcome.result->created);
  co_return absl::OkStatus();
}

Task PartitionService::Commit(const v1::LoadCommit& commit, FeedUpload upload,
                              v1::LoadResponse& response) {
  co_await OnWorker(workers_);
  absl::StatusOr<Loading> loading =
      FinishFeed(partition_, commit, upload, response);
  const auto prepare = [&](Lease& lease) -> absl::StatusOr<Action> {
    SKETCHD_RETURN_IF_ERROR(loading.status());
    const action::Edit edit{
        {loading->list.spec()}, loading->change(commit), ExpiryRule()};
    SKETCHD_ASSIGN_OR_RETURN(const uint64_t load,
                             LoadOf(edit.spec, edit.input));
    SKETCHD_RETURN_IF_ERROR(lease.Grow(loading->passing_bytes(commit)));
    SKETCHD_RETURN_IF_ERROR(
        lease.CoverGrowth(commit.name(), loading->object, edit.spec, load)
            .status());
    return edit;
  };
  if (!commit.dry_run())
    co_return co_await WriteChange(commit, response, prepare);

  Lease lease(budget_);
  SKETCHD_CO_RETURN_IF_ERROR(prepare(lease).status());
  const auto changed = loading->list.Apply(loading->change(commit));
  SKETCHD_CO_RETURN_IF_ERROR(changed.status());
  *response.mutable_change() = wire::WriteChange(*changed);
  response.mutable_change()->clear_version();
  response.set_created(!loading->object);
  co_return absl::OkStatus();
}

Task PartitionService::Call(const v1::RollBackRequest& request,
                            v1::RollBackResponse& response) {
  const auto prepare = [&](Lease&) {
    return ChangeTo(partition_, request.name(),
                    {blocklist::RollBack{request.source()}});
  };
  co_return co_await WriteChange(request, response, prepare);
}

Task PartitionService::Call(const v1::DropSourceRequest& request,
                            v1::DropSourceResponse& response) {
  const auto prepare = [&](Lease&) {
    return ChangeTo(partition_, request.name(),
                    {blocklist::DropSource{request.source()}});
  };
  co_return co_await WriteChange(request, response, prepare);
}

Task PartitionService::Call(const v1::EditRulesRequest& request,
                            v1::EditRulesResponse& response) {
  co_await OnWorker(workers_);
  RuleSet rules;
  const auto prepare = [&](Lease&) -> absl::StatusOr<Action> {
    SKETCHD_ASSIGN_OR_RETURN(const Own set, wire::ReadOwn(request.set()));
    SKETCHD_ASSIGN_OR_RETURN(rules, ParseOwn(request, set));
    return ChangeTo(
        partition_, request.name(),
        {blocklist::EditOwn{set, request.remove(), rules.records()}});
  };
  co_return co_await WriteChange(request, response, prepare);
}

}  // namespace sketchd
