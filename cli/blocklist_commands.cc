// The commands under `blocklist`.

#include <array>
#include <filesystem>
#include <format>
#include <print>

#include "cli/commands.h"
#include "cli/item_stream.h"
#include "cli/list_export.h"
#include "cli/whole_file.h"
#include "proto/wire/blocklist.h"
#include "proto/wire/time.h"

namespace sketchd::cli {
namespace {

using client::Client;

// By the API's numbers.
constexpr std::array kScopes = {"",       "url",     "dir",  "host",
                                "domain", "adblock", "range"};
constexpr std::array kVerdicts = {"", "clean", "blocked", "allowed", "invalid"};
constexpr std::array kFates = {"", "duplicate", "held back", "unsupported",
                               "invalid"};
constexpr std::array kOwnRules = {"", "blocked", "allowed", "protected"};

std::string Summary(const v1::ListChange& change) {
  return std::format("{}: {} added, {} removed", change.source(),
                     FormatCount(change.added()),
                     FormatCount(change.removed()));
}

absl::Status Confirm(const Arguments& args,
                     const client::Blocklist::Change& change) {
  SKETCHD_RETURN_IF_ERROR(change.status());
  PrintReply(args.audience, *change, {{Summary(*change)}});
  return absl::OkStatus();
}

// One write, so that it is whole or nothing.
absl::Status EditRules(const Client& client, const Arguments& args,
                       bool remove) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  ItemSource source = args.items;
  source.may_be_raw = false;
  std::vector<std::string> urls;
  SKETCHD_RETURN_IF_ERROR(ReadItems(source, [&](std::string_view url) {
    urls.emplace_back(url);
    return absl::OkStatus();
  }));
  if (!remove) return Confirm(args, list.AddRules(args.own, urls, args.scope));
  SKETCHD_ASSIGN_OR_RETURN(const v1::ListChange change,
                           list.RemoveRules(args.own, urls, args.scope));
  if (change.removed() == 0 && !urls.empty()) {
    return NotFound(
        "the operator has no such {} rule; `blocklist rules` lists them with "
        "their scopes{}",
        kOwnRules[args.own],
        args.own == v1::OWN_RULES_BLOCKED
            ? ", and `blocklist allow` overrules a feed"
            : "");
  }
  return Confirm(args, change);
}

}  // namespace

absl::Status LoadFeed(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  const std::filesystem::path path = args.feed.text.path;
  // A pipe's name, such as /dev/fd/63, says nothing of the feed.
  const bool is_pipe = path == "-" || path.native().starts_with("/dev/");
  if (args.source.empty() && is_pipe) {
    return InvalidArgument("a feed from a pipe needs a --source");
  }
  SKETCHD_ASSIGN_OR_RETURN(const client::Feed feed, ReadFeed(args.feed));
  client::LoadOptions options = args.load;
  if (!is_pipe)
    options.folder = absolute(path).lexically_normal().parent_path();
  options.file_names_source = args.source.empty();
  const auto response =
      list.Load(args.source.empty() ? path.filename().string() : args.source,
                feed, options);
  const uint64_t unsupported =
      feed.report().counts[blocklist::FeedReport::kUnsupported];
  if (!response.ok() && unsupported > 0) {
    const auto first = std::ranges::find(feed.report().notes,
                                         blocklist::FeedReport::kUnsupported,
                                         &blocklist::FeedReport::Note::fate);
    return Annotate(
        response.status(),
        std::format("with {} unsupported lines, such as line {} ({})",
                    FormatCount(unsupported), first->line, first->reason));
  }
  SKETCHD_RETURN_IF_ERROR(response.status());

  std::vector<Row> rows;
  if (args.load.dry_run)
    rows.push_back({"This is a dry run, which changed nothing."});
  if (response->created())
    rows.push_back({std::format(
        "{} the blocklist {}.",
        args.load.dry_run ? "It would create" : "Created", args.name)});
  for (const v1::LoadNote& note : response->notes()) {
    rows.push_back(
        {std::format("line {}: {} ({}): {}", note.line(),
                     kFates.at(note.fate()), note.reason(), note.text())});
  }
  rows.push_back({std::format(
      "{} accepted, {} duplicate, {} held back, {} unsupported, {} invalid",
      FormatCount(response->accepted()), FormatCount(response->duplicate()),
      FormatCount(response->held_back()), FormatCount(response->unsupported()),
      FormatCount(response->invalid()))});
  rows.push_back({Summary(response->change())});
  PrintReply(args.audience, *response, rows);
  return absl::OkStatus();
}

absl::Status AddRules(const Client& client, const Arguments& args) {
  return EditRules(client, args, /*remove=*/false);
}
absl::Status RemoveRules(const Client& client, const Arguments& args) {
  return EditRules(client, args, /*remove=*/true);
}

absl::Status RollBack(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  return Confirm(args, list.RollBack(args.source));
}

absl::Status DropSource(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  return Confirm(args, list.DropSource(args.source));
}

absl::Status ListSources(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  SKETCHD_ASSIGN_OR_RETURN(const auto response, list.Sources());
  std::vector<Row> rows;
  for (const v1::SourceInfo& source : response.sources()) {
    rows.push_back({Escaped(source.name()), std::to_string(source.rules()),
                    FormatInstant(wire::ToInstant(source.loaded_at()))});
  }
  PrintReply(args.audience, response, rows, {"SOURCE", "RULES", "LOADED"});
  PrintNote(args.audience, std::format("version {}", response.version()));
  return absl::OkStatus();
}

absl::Status ListRules(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  v1::ListRulesRequest which;
  const auto print = [&](const v1::ListRulesResponse& page) {
    std::vector<Row> rows;
    const auto add = [&](const char* effect, const v1::Rule& rule) {
      rows.push_back({effect, kScopes.at(rule.scope()), Escaped(rule.text())});
    };
    for (const v1::Rule& rule : page.rules())
      add(which.has_own() ? kOwnRules[which.own()] : "blocked", rule);
    for (const uint32_t place : page.held_back())
      rows.at(place)[0] = "held-back";
    for (const v1::Rule& rule : page.exceptions()) add("excepted", rule);
    PrintReply(args.audience, page, rows);
  };
  if (!args.source.empty() && args.source != blocklist::kOperator) {
    SKETCHD_RETURN_IF_ERROR(Blocklist::CheckSourceName(args.source));
    which.set_source(args.source);
    return list.ForEachPage(which, print);
  }
  for (const auto own : {v1::OWN_RULES_BLOCKED, v1::OWN_RULES_ALLOWED,
                         v1::OWN_RULES_PROTECTED}) {
    which.set_own(own);
    SKETCHD_RETURN_IF_ERROR(list.ForEachPage(which, print));
  }
  return absl::OkStatus();
}

absl::Status CheckUrls(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  ItemSource source = args.items;
  source.any_bytes = true;
  source.text.max_line_bytes = size_t{1} << 30;
  const auto send = [&](Items urls,
                        client::Callback<client::Handle::Reply> done) {
    list.Check(
        urls, [done = std::move(done)](
                  const absl::StatusOr<blocklist::Verdicts>& verdicts) mutable {
          if (!verdicts.ok()) return done(verdicts.status());
          v1::OperationResult result;
          wire::WriteVerdicts(*verdicts,
                              *result.mutable_query()->mutable_check());
          done(std::move(result));
        });
  };
  return StreamItems(
      source, client::kItemsPerCall, nullptr, send,
      [&](Items urls, const v1::OperationResult& result) {
        const v1::CheckAnswer& answer = result.query().check();
        if (args.audience == Audience::kJson) return PrintJson(answer);
        std::string rows;
        auto match = answer.matches().begin();
        for (size_t i = 0; i < urls.size(); ++i) {
          rows.append(kVerdicts.at(answer.verdicts(static_cast<int>(i))))
              .append("\t")
              .append(Escaped(urls[i]));
          if (args.audience == Audience::kTerminal &&
              match != answer.matches().end() && match->index() == i) {
            rows += std::format(
                "\tby {} {}, from {}", kScopes.at(match->rule().scope()),
                Escaped(match->rule().text()), Escaped(match->source()));
            ++match;
          }
          rows.push_back('\n');
        }
        Print(rows);
      });
}

absl::Status ExportRules(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto handle, client.BlocklistNamed(args.name));
  // It says so if the name is no blocklist's, before all of a sketch is
  // fetched.
  SKETCHD_RETURN_IF_ERROR(handle.Sources().status());
  SKETCHD_ASSIGN_OR_RETURN(const Blocklist list,
                           client.Download<Blocklist>(args.name));
  const ListExport result = ExportList(list, *args.feed.format);
  SKETCHD_RETURN_IF_ERROR(
      WriteWholeFile(args.path.empty() ? "-" : args.path, result.text));
  std::println(stderr, "{} rules written", FormatCount(result.written));
  for (const auto& [difference, count] : result.differences)
    std::println(stderr, "{} {}", FormatCount(count), difference);
  return absl::OkStatus();
}

absl::Status PullFilter(const Client& client, const Arguments& args) {
  if (args.path == "-")
    return InvalidArgument(
        "a filter is binary, and is read before it is written; name a file");
  SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
  blocklist::CompactFilter filter;
  const std::string old = ReadWholeFile(args.path).value_or("");
  if (!old.empty() && !blocklist::CompactFilter::IsUpdate(old))
    return FailedPrecondition(
        "{} holds something other than a filter; name another file, or delete "
        "it",
        Quoted(args.path));
  // A missing or damaged file leaves the filter empty, so all of it is fetched.
  filter.Apply(old).IgnoreError();
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t fetched, list.Pull(filter));
  const std::string whole = filter.Whole();
  SKETCHD_RETURN_IF_ERROR(WriteWholeFile(args.path, whole));
  v1::PullRequest current;
  current.set_name(args.name);
  current.set_version(filter.version());
  PrintReply(args.audience, current,
             {{"version", std::to_string(filter.version())},
              {"bytes", std::to_string(whole.size())},
              {"fetched", std::to_string(fetched)}});
  return absl::OkStatus();
}

}  // namespace sketchd::cli
