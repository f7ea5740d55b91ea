// The commands that work on whole sketches, or on the server.

#include <format>

#include "cli/commands.h"
#include "cli/whole_file.h"
#include "core/base/text.h"
#include "proto/wire/names.h"
#include "proto/wire/spec.h"
#include "proto/wire/time.h"

namespace sketchd::cli {
namespace {

using client::Client;

std::string CountCell(const Arguments& args, uint64_t count) {
  return args.audience == Audience::kTerminal ? FormatCount(count)
                                              : std::to_string(count);
}

std::string BytesCell(const Arguments& args, uint64_t bytes) {
  return args.audience == Audience::kTerminal
             ? FormatBytes(static_cast<double>(bytes))
             : std::to_string(bytes);
}

std::string KindOf(const v1::SketchInfo& info) {
  const absl::StatusOr<SketchSpec> spec = wire::ReadSpec(info.spec());
  return std::string(spec.ok() ? KindName(*spec) : "unknown");
}

absl::Status Show(const Arguments& args, const google::protobuf::Message& reply,
                  const std::vector<Row>& rows, const Row& header = {}) {
  PrintReply(args.audience, reply, rows, header);
  return absl::OkStatus();
}

// For a command whose only result is that it worked.
absl::Status Confirm(const Arguments& args,
                     const google::protobuf::Message& reply,
                     const std::string& note) {
  PrintNote(args.audience, note);
  return Show(args, reply, {});
}

std::string WhenItExpires(const v1::SketchInfo& info) {
  if (!info.has_expires_at()) return "It never expires.";
  return std::format("It expires at {}{}.",
                     FormatInstant(wire::ToInstant(info.expires_at())),
                     info.has_idle_ttl() ? ", unless it is used" : "");
}

std::string Describe(const Arguments& args,
                     const v1::Publication& publication) {
  return std::format(
      "{}: {} published, {} in part; left out: {} too wide, {} inexpressible, "
      "{} allowed; exceptions that browsers ignore: {}",
      Printable(publication.name()), CountCell(args, publication.published()),
      CountCell(args, publication.in_part()),
      CountCell(args, publication.too_wide()),
      CountCell(args, publication.inexpressible()),
      CountCell(args, publication.allowed()),
      CountCell(args, publication.ignored_exceptions()));
}

std::vector<Row> Describe(const Arguments& args, const v1::SketchInfo& info) {
  std::vector<Row> rows = {{"name", Escaped(info.name())},
                           {"kind", KindOf(info)}};
  if (const absl::StatusOr<SketchSpec> spec = wire::ReadSpec(info.spec());
      spec.ok()) {
    VisitKind(spec->kind, [&]<class S>(const auto& typed) {
      boost::pfr::for_each_field(typed, [&](const auto& value, size_t index) {
        rows.push_back({S::Spec::kFieldNames[index], FormatField(value)});
      });
    });
    if (spec->window) {
      rows.push_back({"window", FormatDuration(spec->window->length)});
      rows.push_back({"slices", std::to_string(spec->window->slices)});
    }
  }
  if (info.has_expires_at())
    rows.push_back(
        {"expires", FormatInstant(wire::ToInstant(info.expires_at()))});
  if (const auto idle_ttl = wire::ReadDuration("", info.idle_ttl());
      idle_ttl.ok())
    rows.push_back({"idle_ttl", FormatDuration(*idle_ttl)});
  if (info.has_fill())
    rows.push_back(
        {"distinct_items", CountCell(args, info.fill().distinct_items())});

  rows.insert(rows.end(),
              {{"items_added", CountCell(args, info.items_added())},
               {"bytes", BytesCell(args, info.bytes())},
               {"current_error", std::format("{:.3g}", info.error())},
               {"guarantee", info.guarantee()}});
  return rows;
}

// One page, if that has all the rows asked for.
absl::StatusOr<std::vector<v1::SketchInfo>> FetchList(const Client& client,
                                                      const Arguments& args) {
  const std::string& prefix = args.others.prefix;
  if (!prefix.empty()) SKETCHD_RETURN_IF_ERROR(wire::CheckName(prefix));
  v1::ListRequest request;
  request.set_prefix(prefix);
  request.set_allow_stale(args.allow_stale);
  if (args.rows.value_or(SIZE_MAX) > wire::kMaxPageSize)
    return client.List(std::move(request));
  request.set_page_size(*args.rows);
  request.set_largest(args.by_bytes);
  SKETCHD_ASSIGN_OR_RETURN(const auto page,
                           client.Call<v1::ListResponse>(request));
  return std::vector(page.sketches().begin(), page.sketches().end());
}

std::string StateOf(const v1::Holding& holding) {
  if (!holding.trouble().empty()) return "not serving: " + holding.trouble();
  std::string state = std::format("lag {}, ", holding.lag());
  state += holding.digest_position() == 0
               ? "no digest yet"
               : std::format("digest {:016x} at {}", holding.digest(),
                             holding.digest_position());
  if (!holding.disagreement().empty())
    return state + ", will rebuild because " + holding.disagreement();
  if (holding.disagreements() == 0) return state;
  return std::format("{}, disagreements mended: {}", state,
                     holding.disagreements());
}

void AddHolders(const v1::Topology& topology, std::vector<Row>& rows) {
  for (uint32_t partition = 0; partition < topology.partitions(); ++partition) {
    const std::string field = std::format("partition_{}", partition);
    for (const v1::Member& member : topology.members()) {
      for (const v1::Holding& holding : member.holdings()) {
        if (holding.partition() == partition)
          rows.push_back(
              {field, Printable(member.address() + ": " + StateOf(holding))});
      }
    }
    if (rows.back()[0] != field) rows.push_back({field, "no holder"});
  }
}

absl::Status CheckNotToTerminal(const Arguments& args) {
  if (args.path != "-" || args.audience != Audience::kTerminal)
    return absl::OkStatus();
  return InvalidArgument("the output is binary; name a file or use a pipe");
}

}  // namespace

absl::Status Create(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto response,
                           client.Create(args.name, args.spec.kind,
                                         {args.spec.window, args.expiry}));
  const v1::SketchInfo& info = response.sketch();
  const bool tell_expiry = info.has_expires_at() ||
                           args.expiry.when_case() != v1::Expiry::WHEN_NOT_SET;
  return Show(
      args, response,
      {{std::format(
          "{} {} ({}, {}). {}{}",
          response.created() ? "Created" : "Already have", info.name(),
          KindOf(info), FormatBytes(static_cast<double>(info.bytes())),
          info.guarantee(), tell_expiry ? " " + WhenItExpires(info) : "")}});
}

absl::Status Expire(const Client& client, const Arguments& args) {
  v1::UpdateResponse response;
  SKETCHD_ASSIGN_OR_RETURN(*response.mutable_sketch(),
                           client.SetExpiry(args.name, args.expiry));
  return Confirm(args, response, WhenItExpires(response.sketch()));
}

absl::Status Info(const Client& client, const Arguments& args) {
  v1::GetResponse response;
  SKETCHD_ASSIGN_OR_RETURN(*response.mutable_sketch(), client.Get(args.name));
  std::vector<Row> rows = Describe(args, response.sketch());
  if (response.sketch().spec().has_blocklist()) {
    SKETCHD_ASSIGN_OR_RETURN(const auto list, client.BlocklistNamed(args.name));
    SKETCHD_ASSIGN_OR_RETURN(const auto sources, list.Sources());
    for (const v1::Publication& publication : sources.publications())
      rows.push_back(
          {"safe_browsing",
           Describe(args, publication) +
               (publication.version() == sources.version()
                    ? ""
                    : "; the latest change is still being published")});
  }
  return Show(args, response, rows);
}

absl::Status List(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(auto sketches, FetchList(client, args));
  if (args.by_bytes) {
    std::ranges::sort(sketches, {}, [](const v1::SketchInfo& info) {
      return std::pair(~info.bytes(), std::string_view(info.name()));
    });
  }
  sketches.resize(std::min(sketches.size(), args.rows.value_or(SIZE_MAX)));
  v1::ListResponse response;
  std::vector<Row> rows;
  for (const v1::SketchInfo& info : sketches) {
    if (args.audience == Audience::kJson) *response.add_sketches() = info;
    rows.push_back({Escaped(info.name()), KindOf(info),
                    CountCell(args, info.items_added()),
                    BytesCell(args, info.bytes())});
  }
  return Show(args, response, rows, {"NAME", "KIND", "ITEMS", "BYTES"});
}

absl::Status Rename(const Client& client, const Arguments& args) {
  SKETCHD_RETURN_IF_ERROR(
      client.Rename(args.name, args.new_name, args.if_exists));
  return Confirm(args, v1::RenameResponse(), "renamed to " + args.new_name);
}

absl::Status Delete(const Client& client, const Arguments& args) {
  SKETCHD_RETURN_IF_ERROR(client.Delete(args.name));
  return Confirm(args, v1::DeleteResponse(), "deleted " + args.name);
}

absl::Status Merge(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(
      const auto response,
      client.Merge(args.name, args.others.names, args.others.if_missing));
  return Confirm(args, response,
                 std::format("{} now stands for {} items", args.name,
                             FormatCount(response.sketch().items_added())));
}

absl::Status Export(const Client& client, const Arguments& args) {
  SKETCHD_RETURN_IF_ERROR(CheckNotToTerminal(args));
  SKETCHD_ASSIGN_OR_RETURN(const std::string bytes, client.Export(args.name));
  SKETCHD_RETURN_IF_ERROR(WriteWholeFile(args.path, bytes));
  PrintNote(args.audience, "wrote " + BytesCell(args, bytes.size()));
  return absl::OkStatus();
}

absl::Status Import(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(args.path));
  v1::ImportResponse response;
  SKETCHD_ASSIGN_OR_RETURN(*response.mutable_sketch(),
                           client.Import(args.name, bytes, args.if_exists));
  return Confirm(args, response, "imported " + args.name);
}

absl::Status Snapshot(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(
      const auto response,
      client.Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
  return Confirm(args, response,
                 "saved up to record " + FormatCount(response.position()));
}

absl::Status Backup(const Client& client, const Arguments& args) {
  SKETCHD_RETURN_IF_ERROR(CheckNotToTerminal(args));
  uint64_t bytes = 0;
  SKETCHD_RETURN_IF_ERROR(
      WritePrivateFile(args.path, [&](const Consumer& write) {
        return client.Backup([&](std::string_view piece) {
          bytes += piece.size();
          return write(piece);
        });
      }));
  PrintNote(args.audience, "wrote " + BytesCell(args, bytes));
  return absl::OkStatus();
}

absl::Status Status(const Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(
      const auto status,
      client.Call<v1::GetStatusResponse>(v1::GetStatusRequest()));
  std::vector<Row> rows = {
      {"sketches", CountCell(args, status.sketches())},
      {"memory", BytesCell(args, status.memory_bytes())},
      {"max_memory", BytesCell(args, status.max_memory_bytes())},
      {"log_position", CountCell(args, status.log_position())},
      {"snapshot_position", CountCell(args, status.snapshot_position())},
      {"log_bytes", BytesCell(args, status.log_bytes())},
      {"writes", status.write_failure().empty()
                     ? "accepted"
                     : "refused: " + Printable(status.write_failure())},
      {"snapshots", status.snapshot_failure().empty()
                        ? "ok"
                        : "failing: " + Printable(status.snapshot_failure())}};
  if (status.has_topology()) {
    std::erase_if(rows,
                  [](const Row& row) { return row[0].ends_with("_position"); });
    AddHolders(status.topology(), rows);
  }
  return Show(args, status, rows);
}

}  // namespace sketchd::cli
