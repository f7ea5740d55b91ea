// The commands that ask a sketch, a union or a part of a window.

#include <algorithm>
#include <format>
#include <print>
#include <utility>

#include "cli/commands.h"
#include "cli/item_stream.h"
#include "client/reading.h"
#include "proto/wire/names.h"

namespace sketchd::cli {
namespace {

using client::Client;
using client::Handle;
using v1::QueryResponse;

absl::StatusOr<Handle> OpenForQueries(const Client& client,
                                      const Arguments& args,
                                      bool hash_items = false) {
  client::Selection all = args.others;
  all.names.insert(all.names.begin(), args.names.begin(), args.names.end());
  if (args.command != Distinct && args.command != Overlap && !args.is_under)
    all.names.insert(all.names.begin(), args.name);
  // Hashing needs a spec, and that takes a call and a sketch that exists.
  hash_items &= !args.allow_stale && all.names.size() == 1 &&
                all.prefix.empty() &&
                all.if_missing == client::IfMissing::kFail;
  SKETCHD_ASSIGN_OR_RETURN(Handle handle,
                           hash_items ? client.Open<Handle>(args.name)
                                      : client.UnionOf<Handle>(std::move(all)));
  handle.set_span(args.span);
  handle.set_by_slice(args.by_slice);
  handle.set_grouping(args.grouping);
  handle.set_allow_stale(args.allow_stale);
  return handle;
}

// Calls `visit(answer, leading cells)` for the answer, or for each group's and
// each slice's.
void ForEachAnswer(const Arguments& args, const QueryResponse& response,
                   auto visit) {
  const auto visit_slices = [&](const QueryResponse& whole, Row leading) {
    if (!args.by_slice) return visit(whole, leading);
    leading.emplace_back();
    for (const QueryResponse& slice : whole.slices()) {
      leading.back() = FormatInstant(wire::ToInstant(slice.start()));
      visit(slice, leading);
    }
  };
  if (!args.grouping) return visit_slices(response, {});
  for (const QueryResponse& group : response.groups())
    visit_slices(group, {Escaped(group.group())});
}

bool HasOneAnswer(const Arguments& args) {
  return !args.by_slice && !args.grouping;
}

void PrintRemark(const Arguments& args, const QueryResponse& response,
                 const std::string& remark) {
  if (!HasOneAnswer(args)) return;
  PrintNote(args.audience, remark);
  if (!response.has_start()) return;
  PrintNote(args.audience,
            std::format("from {} to {}",
                        FormatInstant(wire::ToInstant(response.start())),
                        FormatInstant(wire::ToInstant(response.end()))));
}

absl::StatusOr<QueryResponse> Ask(const Client& client, const Arguments& args,
                                  v1::QueryRequest question) {
  SKETCHD_ASSIGN_OR_RETURN(const Handle handle, OpenForQueries(client, args));
  return client::Query(handle, std::move(question));
}

// `rows_of` gives the rows for one answer.
absl::Status Show(const Arguments& args, const QueryResponse& response,
                  auto rows_of, const std::string& remark, Row header = {}) {
  std::vector<Row> rows;
  ForEachAnswer(args, response,
                [&](const QueryResponse& answer, const Row& leading) {
                  for (Row& row : rows_of(answer)) {
                    row.insert(row.begin(), leading.begin(), leading.end());
                    rows.push_back(std::move(row));
                  }
                });
  if (args.by_slice && !header.empty()) header.insert(header.begin(), "FROM");
  if (args.grouping && !header.empty()) header.insert(header.begin(), "GROUP");
  PrintReply(args.audience, response, rows, header);
  PrintRemark(args, response, remark);
  return absl::OkStatus();
}

// Prints `cell(answer, i)` beside each item, then a remark on the last
// response.
absl::Status AskAboutItems(const Client& client, const Arguments& args,
                           Handle::ItemQuestion question, auto cell,
                           auto remark) {
  SKETCHD_ASSIGN_OR_RETURN(const Handle handle,
                           OpenForQueries(client, args, /*hash_items=*/true));
  QueryResponse last;
  SKETCHD_RETURN_IF_ERROR(StreamItems(
      args.items, client::kItemsPerCall, nullptr,
      [&](Items items, auto done) {
        handle.SendQuery(items, question, std::move(done));
      },
      [&](Items items, const v1::OperationResult& result) {
        last = result.query();
        if (args.audience == Audience::kJson) return PrintJson(last);
        ForEachAnswer(
            args, last, [&](const QueryResponse& answer, const Row& leading) {
              const std::string start =
                  leading.empty() ? ""
                                  : std::format("{}\t", Joined(leading, "\t"));
              std::string rows;
              for (size_t i = 0; i < items.size(); ++i) {
                rows.append(start)
                    .append(cell(answer, static_cast<int>(i)))
                    .append("\t")
                    .append(Escaped(items[i]))
                    .append("\n");
              }
              Print(rows);
            });
      }));
  PrintRemark(args, last, remark(last));
  return absl::OkStatus();
}

// Each answer beside the number that asked for it, as it was typed.
absl::Status AskDistribution(const Client& client, const Arguments& args,
                             bool for_ranks) {
  v1::QueryRequest request;
  v1::DistributionQuestion& question = *request.mutable_distribution();
  for (const std::string& text : args.numbers) {
    SKETCHD_ASSIGN_OR_RETURN(const double number, ParseNumber(text));
    for_ranks ? question.add_ranks(number) : question.add_quantiles(number);
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Ask(client, args, request));
  const v1::DistributionAnswer& whole = response.distribution();
  if (whole.total_weight() == 0 && args.audience != Audience::kJson &&
      HasOneAnswer(args)) {
    return FailedPrecondition(
        "{} is empty", Quoted(args.is_under ? args.others.prefix : args.name));
  }
  const auto rows_of = [&](const QueryResponse& answer) {
    std::vector<Row> rows;
    for (const double number : for_ranks ? answer.distribution().ranks()
                                         : answer.distribution().quantiles()) {
      rows.push_back({FormatNumber(number), args.numbers[rows.size()]});
    }
    return rows;
  };
  return Show(
      args, response, rows_of,
      std::format("count {}, min {}, max {}, mean {:.6g}; {}",
                  FormatCount(whole.total_weight()), FormatNumber(whole.min()),
                  FormatNumber(whole.max()), whole.mean(),
                  whole.has_relative_error()
                      ? std::format("values within {:.2g}%",
                                    100 * whole.relative_error())
                      : std::format("ranks usually well within {:.2g}",
                                    whole.error())));
}

absl::Status AskForCount(const Client& client, const Arguments& args,
                         const v1::QueryRequest& request,
                         const v1::DistinctAnswer& (QueryResponse::*count_in)()
                             const) {
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Ask(client, args, request));
  const auto rows_of = [&](const QueryResponse& answer) {
    return std::vector<Row>{
        Row{std::to_string((answer.*count_in)().estimate())}};
  };
  const v1::DistinctAnswer& whole = (response.*count_in)();
  if (whole.estimate() == 0 && whole.upper() > 0)
    std::println(
        stderr,
        "sketchctl: the sample has none of them, but there may be up to {}",
        FormatCount(whole.upper()));
  return Show(
      args, response, rows_of,
      std::format("between {} and {}, with confidence 0.95",
                  FormatCount(whole.lower()), FormatCount(whole.upper())));
}

void WarnIfNoPlaceIsCertain(const Arguments& args,
                            const QueryResponse& response) {
  ForEachAnswer(
      args, response, [](const QueryResponse& answer, const Row& leading) {
        const v1::TopAnswer& top = answer.top();
        if (top.rows().empty() ||
            std::ranges::any_of(top.rows(), &v1::TopRow::certain))
          return;
        std::println(
            stderr,
            "sketchctl: no row's place is certain{}, since "
            "an item that is not listed may have up to {}",
            leading.empty() ? "" : std::format(" in {}", Joined(leading, " ")),
            FormatCount(top.max_unlisted()));
      });
}

}  // namespace

absl::Status Contains(const Client& client, const Arguments& args) {
  return AskAboutItems(
      client, args, &v1::QueryRequest::mutable_contains,
      [](const QueryResponse& response, int i) {
        return response.contains().present(i) ? "true" : "false";
      },
      [](const QueryResponse& response) {
        return std::format(
            "false is certain; an item never added is true with a chance of "
            "{:.2g}",
            response.contains().error());
      });
}

absl::Status Count(const Client& client, const Arguments& args) {
  return AskAboutItems(
      client, args, &v1::QueryRequest::mutable_count,
      [](const QueryResponse& response, int i) {
        return std::to_string(response.count().estimates(i));
      },
      [](const QueryResponse& response) {
        const v1::CountAnswer& count = response.count();
        return std::format(
            "never too low; with confidence {}, at most {} too high (total {})",
            FormatNumber(count.confidence()),
            FormatCount(count.max_overcount()),
            FormatCount(count.total_weight()));
      });
}

absl::Status Distinct(const Client& client, const Arguments& args) {
  v1::QueryRequest request;
  request.mutable_distinct();
  return AskForCount(client, args, request, &QueryResponse::distinct);
}

absl::Status Overlap(const Client& client, const Arguments& args) {
  v1::QueryRequest request;
  v1::OverlapQuestion& question = *request.mutable_overlap();
  for (const std::string& name : args.minus) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
    question.add_minus(name);
  }
  return AskForCount(client, args, request, &QueryResponse::overlap);
}

absl::Status Top(const Client& client, const Arguments& args) {
  v1::QueryRequest request;
  request.mutable_top()->set_k(args.rows.value_or(10));
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Ask(client, args, request));
  WarnIfNoPlaceIsCertain(args, response);
  const auto rows_of = [&](const QueryResponse& answer) {
    std::vector<Row> rows;
    for (const v1::TopRow& row : answer.top().rows()) {
      if (args.audience == Audience::kTerminal) {
        rows.push_back({FormatCount(row.lower()), FormatCount(row.upper()),
                        row.certain() ? "certain" : "unsure",
                        Escaped(row.item())});
      } else {
        rows.push_back({std::to_string(row.lower()), Escaped(row.item())});
      }
    }
    return rows;
  };
  return Show(args, response, rows_of,
              std::format("any other item has at most {}, of a total of {}",
                          FormatCount(response.top().max_unlisted()),
                          FormatCount(response.top().total_weight())),
              {"COUNT", "AT MOST", "PLACE", "ITEM"});
}

absl::Status Quantile(const Client& client, const Arguments& args) {
  return AskDistribution(client, args, /*for_ranks=*/false);
}

absl::Status Rank(const Client& client, const Arguments& args) {
  return AskDistribution(client, args, /*for_ranks=*/true);
}

absl::Status Similarity(const Client& client, const Arguments& args) {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(args.other_name));
  v1::QueryRequest request;
  request.mutable_similarity()->add_names(args.other_name);
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Ask(client, args, request));
  const auto rows_of = [](const QueryResponse& answer) {
    return std::vector<Row>{
        Row{std::format("{:.6g}", answer.similarity().jaccard())}};
  };
  const v1::SimilarityAnswer& whole = response.similarity();
  return Show(args, response, rows_of,
              std::format("between {:.3f} and {:.3f}, with confidence 0.95; {} "
                          "items in both, of {} in either",
                          whole.lower(), whole.upper(),
                          FormatCount(whole.in_both().estimate()),
                          FormatCount(whole.in_either().estimate())));
}

}  // namespace sketchd::cli
