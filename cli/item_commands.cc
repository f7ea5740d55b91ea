// The commands that add items or ask about them.

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "cli/commands.h"
#include "core/base/text.h"
#include "proto/wire/names.h"

namespace sketchd::cli {
namespace {

// Items, copied end to end.
class ItemBatch {
 public:
  void Add(std::string_view item) {
    bytes_ += item;
    lengths_.push_back(item.size());
  }

  // Small enough that the client sends it as one call, so it is applied whole.
  bool full() const {
    return lengths_.size() >= client::kItemsPerCall || bytes_.size() >= 1 << 20;
  }
  bool empty() const { return lengths_.empty(); }

  std::vector<std::string_view> Views() const {
    std::vector<std::string_view> views;
    views.reserve(lengths_.size());
    const char* next = bytes_.data();
    for (const size_t length : lengths_) {
      views.emplace_back(std::exchange(next, next + length), length);
    }
    return views;
  }

 private:
  std::string bytes_;
  std::vector<size_t> lengths_;
};

// Reads items and has `send` send them in batches, one under way while the next
// is read. `receive` gets each batch with its response, in order. `check`, if
// set, can refuse an item while its line is known.
absl::Status Stream(const ItemSource& source, const Consumer& check, auto send,
                    auto receive) {
  using Reply = client::Handle::Reply;
  ItemBatch filling;
  ItemBatch sent;
  std::future<Reply> reply;
  absl::Status failure;  // Kept apart because no line of the file is at fault.

  const auto collect = [&] {
    if (!reply.valid()) return;
    const Reply response = reply.get();
    failure = response.status();
    if (response.ok()) receive(sent.Views(), *response);
  };
  const auto flush = [&] {
    collect();
    if (!failure.ok()) return;
    sent = std::exchange(filling, {});
    reply = client::AsFuture<Reply>(
        [&](auto done) { send(sent.Views(), std::move(done)); });
  };

  const absl::Status read = ReadItems(source, [&](std::string_view item) {
    if (check) SKETCHD_RETURN_IF_ERROR(check(item));
    filling.Add(item);
    if (filling.full()) flush();
    return failure;
  });
  // Even no items make a call, so that a wrong question is noticed.
  if (read.ok() && (!filling.empty() || !reply.valid())) flush();
  collect();
  return failure.ok() ? read : failure;
}

// Prints `cell(response, i)` beside each item, then a note on the last
// response.
absl::Status AskAboutItems(const client::Client& client, const Arguments& args,
                           client::Handle::ItemQuestion question, auto cell,
                           auto note) {
  SKETCHD_ASSIGN_OR_RETURN(const auto sketch,
                           client.Open<client::Handle>(args.name));
  std::string last_note;
  SKETCHD_RETURN_IF_ERROR(Stream(
      args.items, nullptr,
      [&](Items items, auto done) {
        sketch.SendQuery(items, question, std::move(done));
      },
      [&](Items items, const v1::OperationResult& result) {
        const v1::QueryResponse& response = result.query();
        if (args.audience == Audience::kJson) return PrintJson(response);
        std::string rows;
        for (size_t i = 0; i < items.size(); ++i) {
          fmt::format_to(std::back_inserter(rows), "{}\t{}\n",
                         cell(response, static_cast<int>(i)),
                         Printable(items[i]));
        }
        Print(rows);
        last_note = note(response);
      }));
  PrintNote(args.audience, last_note);
  return absl::OkStatus();
}

Consumer CheckFor(const AnySpec& spec) {
  if (const auto* top = std::get_if<TopKSpec>(&spec)) {
    if (!top->ignore_case) return TopK::CheckItem;
    return [](std::string_view item) {
      return TopK::CheckItem(WeightedItems::Of({{item}}, {}, true).bytes);
    };
  }
  if (!std::holds_alternative<TDigestSpec>(spec)) return nullptr;
  return [](std::string_view item) { return ParseNumber(item).status(); };
}

// The items must have passed their check.
std::vector<double> NumbersIn(Items items) {
  std::vector<double> numbers;
  numbers.reserve(items.size());
  for (const std::string_view item : items)
    numbers.push_back(*ParseNumber(item));
  return numbers;
}

}  // namespace

absl::Status Add(const client::Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto sketch,
                           client.Open<client::Handle>(args.name));
  if (args.items.words && std::holds_alternative<TDigestSpec>(sketch.spec())) {
    return InvalidArgument(
        "--words would drop the numbers' signs; give one a line");
  }
  uint64_t added = 0;
  std::optional<uint64_t> fresh;
  const absl::Status status = Stream(
      args.items, CheckFor(sketch.spec()),
      [&](Items items, auto done) {
        const std::vector<uint64_t> weights(args.weight ? items.size() : 0,
                                            args.weight.value_or(1));
        if (std::holds_alternative<TDigestSpec>(sketch.spec())) {
          sketch.SendAdd(NumbersIn(items), weights, std::move(done));
        } else {
          sketch.SendAdd(items, weights, std::move(done));
        }
      },
      [&](Items items, const v1::OperationResult& result) {
        const v1::AddResponse& response = result.add();
        added += items.size();
        if (!response.is_new().empty()) {
          fresh =
              fresh.value_or(0) + std::ranges::count(response.is_new(), true);
        }
        if (args.audience == Audience::kJson) PrintJson(response);
        if (args.audience == Audience::kTerminal) {
          fmt::print(stderr, "{} items\r", FormatCount(added));
        }
      });

  const std::string items =
      FormatCount(added) + (added == 1 ? " item" : " items");
  if (!status.ok() && added > 0) {
    return Annotate(status, "after adding the first " + items);
  }
  SKETCHD_RETURN_IF_ERROR(status);
  PrintNote(
      args.audience,
      "added " + items + (fresh ? ", " + FormatCount(*fresh) + " new" : ""));
  return absl::OkStatus();
}

absl::Status Contains(const client::Client& client, const Arguments& args) {
  return AskAboutItems(
      client, args, &v1::QueryRequest::mutable_contains,
      [](const v1::QueryResponse& response, int i) {
        return response.contains().present(i);
      },
      [](const v1::QueryResponse& response) {
        return fmt::format(
            "false is certain; an item never added is true with a chance of "
            "{:.2g}",
            response.contains().error());
      });
}

absl::Status Count(const client::Client& client, const Arguments& args) {
  return AskAboutItems(
      client, args, &v1::QueryRequest::mutable_count,
      [](const v1::QueryResponse& response, int i) {
        return response.count().estimates(i);
      },
      [](const v1::QueryResponse& response) {
        const v1::CountAnswer& count = response.count();
        return fmt::format(
            "never too low; with confidence {}, at most {} too high (total {})",
            count.confidence(), FormatCount(count.max_overcount()),
            FormatCount(count.total_weight()));
      });
}

absl::Status Distinct(const client::Client& client, const Arguments& args) {
  v1::QueryRequest request;
  for (const std::string& name : args.names) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
    request.add_names(name);
  }
  request.set_prefix(args.prefix);
  request.set_skip_missing(args.skip_missing);
  request.mutable_distinct();
  SKETCHD_ASSIGN_OR_RETURN(const auto response,
                           client.Call<v1::QueryResponse>(request));
  const v1::DistinctAnswer& distinct = response.distinct();
  PrintReply(args.audience, response, {{std::to_string(distinct.estimate())}});
  PrintNote(args.audience,
            fmt::format("between {} and {}, with confidence 0.95",
                        FormatCount(distinct.lower()),
                        FormatCount(distinct.upper())));
  return absl::OkStatus();
}

}  // namespace sketchd::cli
