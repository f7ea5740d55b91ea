// The commands that ask for an order: the heaviest items, or places in a
// distribution.

#include <fmt/format.h>

#include "cli/commands.h"
#include "core/base/text.h"
#include "proto/wire/names.h"

namespace sketchd::cli {
namespace {

absl::StatusOr<v1::QueryResponse> Ask(const client::Client& client,
                                      const Arguments& args,
                                      v1::QueryRequest request) {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(args.name));
  request.add_names(args.name);
  return client.Call<v1::QueryResponse>(std::move(request));
}

// Each answer beside the number that asked for it, as it was typed.
absl::Status AskDistribution(const client::Client& client,
                             const Arguments& args, bool for_ranks) {
  v1::QueryRequest request;
  v1::DistributionQuestion& question = *request.mutable_distribution();
  for (const std::string& text : args.names) {
    SKETCHD_ASSIGN_OR_RETURN(const double number, ParseNumber(text));
    for_ranks ? question.add_ranks(number) : question.add_quantiles(number);
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Ask(client, args, request));
  const v1::DistributionAnswer& answer = response.distribution();
  if (answer.total_weight() == 0 && args.audience != Audience::kJson) {
    return FailedPrecondition("{:?} is empty", args.name);
  }
  std::vector<Row> rows;
  for (const double number : for_ranks ? answer.ranks() : answer.quantiles()) {
    rows.push_back({fmt::to_string(number), args.names[rows.size()]});
  }
  PrintReply(args.audience, response, rows);
  PrintNote(args.audience,
            fmt::format("count {}, min {}, max {}, mean {:.6g}; ranks usually "
                        "well within {:.2g}",
                        FormatCount(answer.total_weight()), answer.min(),
                        answer.max(), answer.mean(), answer.error()));
  return absl::OkStatus();
}

}  // namespace

absl::Status Top(const client::Client& client, const Arguments& args) {
  v1::QueryRequest request;
  request.mutable_top()->set_k(args.rows);
  SKETCHD_ASSIGN_OR_RETURN(const auto response, Ask(client, args, request));
  std::vector<Row> rows;
  for (const v1::TopRow& row : response.top().rows()) {
    if (args.audience == Audience::kTerminal) {
      rows.push_back({FormatCount(row.lower()), FormatCount(row.upper()),
                      row.certain() ? "certain" : "unsure",
                      Printable(row.item())});
    } else {
      rows.push_back({std::to_string(row.lower()), Printable(row.item())});
    }
  }
  PrintReply(args.audience, response, rows,
             {"COUNT", "AT MOST", "PLACE", "ITEM"});
  PrintNote(args.audience,
            fmt::format("any other item has at most {}, of a total of {}",
                        FormatCount(response.top().max_unlisted()),
                        FormatCount(response.top().total_weight())));
  return absl::OkStatus();
}

absl::Status Quantile(const client::Client& client, const Arguments& args) {
  return AskDistribution(client, args, /*for_ranks=*/false);
}

absl::Status Rank(const client::Client& client, const Arguments& args) {
  return AskDistribution(client, args, /*for_ranks=*/true);
}

}  // namespace sketchd::cli
