// The commands that add and remove items.

#include <algorithm>
#include <format>
#include <print>
#include <utility>

#include "cli/add_batch.h"
#include "cli/commands.h"
#include "cli/item_stream.h"
#include "cli/row_values.h"

namespace sketchd::cli {
namespace {

// One call is under way at a time, so that an error can say just what was
// added. Each waits for the disk, so they are large.
constexpr size_t kEditsPerCall = 30'000;

template <class Input>
bool Takes(const SketchSpec& spec) {
  return VisitKind(spec.kind, []<class S>(const auto&) {
    return std::same_as<InputOf<S>, Input>;
  });
}

// For the kinds that have limits of their own.
Consumer ItemCheckFor(const SketchSpec& spec) {
  return VisitKind(spec.kind, []<class S>(const auto& typed) -> Consumer {
    if constexpr (requires { &S::CheckItem; }) {
      return
          [typed](std::string_view item) { return S::CheckItem(typed, item); };
    }
    return nullptr;
  });
}

std::string CountItems(uint64_t count) {
  return FormatCount(count) + (count == 1 ? " item" : " items");
}

struct Tally {
  uint64_t items = 0;
  uint64_t late = 0;                // Of those.
  std::optional<uint64_t> flagged;  // None if the kind gives no flags.
};

// An error says how many items went through before it.
absl::StatusOr<Tally> StreamEdits(const Arguments& args,
                                  const ItemSource& source,
                                  std::string_view doing, const Consumer& check,
                                  const SendItems& send) {
  Tally tally;
  const absl::Status status = StreamItems(
      source, kEditsPerCall, check, send,
      [&](Items items, const v1::OperationResult& result) {
        tally.items += items.size();
        tally.late += result.add().late();
        const auto& flags =
            result.has_add() ? result.add().is_new() : result.remove().found();
        if (!flags.empty())
          tally.flagged =
              tally.flagged.value_or(0) + std::ranges::count(flags, true);
        if (args.audience == Audience::kJson) {
          result.has_add() ? PrintJson(result.add())
                           : PrintJson(result.remove());
        } else if (args.audience == Audience::kTerminal) {
          std::print(stderr, "{}\r", CountItems(tally.items));
        }
      });
  if (status.ok()) return tally;
  if (tally.items == 0 && absl::IsInvalidArgument(status))
    return Annotate(status, std::format("before {} any item", doing));
  if (tally.items == 0) return status;
  return Annotate(status, std::format("after {} the first {}", doing,
                                      CountItems(tally.items)));
}

absl::StatusOr<client::Handle> OpenForEdits(const client::Client& client,
                                            const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(auto sketch, client.Open<client::Handle>(args.name));
  sketch.set_event_time(args.time);
  sketch.set_items_per_call(kEditsPerCall);
  return sketch;
}

absl::Status CheckCanAdd(const SketchSpec& spec, const Arguments& args) {
  if (Takes<std::vector<DocumentEdit>>(spec))
    return FailedPrecondition("{} holds documents; add them with `index`",
                              Quoted(args.name));
  if (Takes<WeightedValues>(spec) && args.items.words)
    return InvalidArgument(
        "--words would drop the numbers' signs; give one a line");
  if (!spec.window && !args.time_column.empty())
    return FailedPrecondition("{} has no window, so times mean nothing to it",
                              Quoted(args.name));
  if (!args.items.has_records() &&
      !(args.time_column.empty() && args.weight_column.empty()))
    return InvalidArgument(
        "name the items' --column, --field or --log-field too");
  return absl::OkStatus();
}

// What goes with the items of the row that is being read.
struct RowFacts {
  std::optional<uint64_t> weight;
  std::optional<Instant> time;
};

ItemSource SourceThatFills(RowFacts& row, const Arguments& args,
                           const SketchSpec& spec) {
  const auto read_weight = [&](std::string_view text) {
    SKETCHD_ASSIGN_OR_RETURN(row.weight, ParseWeight(text));
    return absl::OkStatus();
  };
  const auto read_time = [&](std::string_view text) {
    SKETCHD_ASSIGN_OR_RETURN(const Instant time,
                             ParseRowTime(text, args.time_zone));
    row.time = time;
    return spec.window.value()
        .SliceFor(time, std::chrono::floor<Duration>(
                            std::chrono::system_clock::now()))
        .status();
  };
  ItemSource source = args.items;
  if (!args.weight_column.empty())
    source.beside.push_back({args.weight_column, read_weight});
  if (!args.time_column.empty())
    source.beside.push_back({args.time_column, read_time});
  return source;
}

// Lets up to `most` lines be left out, and reports the first few.
class BadLines {
 public:
  BadLines(uint64_t most, std::string file)
      : most_(most), file_(std::move(file)) {}

  absl::Status Skip(const absl::Status& fault, uint64_t line) {
    constexpr uint64_t kMostShown = 10;
    if (count_ == most_)
      return Annotate(fault,
                      std::format("past the {} bad lines that may be skipped",
                                  FormatCount(most_)));
    if (++count_ <= kMostShown)
      std::println(stderr, "sketchctl: skipped {}, line {}: {}", file_, line,
                   Printable(MessageOf(fault)));
    return absl::OkStatus();
  }

  absl::Status Report(const Tally& tally) const {
    if (count_ == 0) return absl::OkStatus();
    if (tally.items == 0)
      return InvalidArgument("nothing was added, as every line is bad");
    std::println(stderr, "sketchctl: bad lines skipped: {}",
                 FormatCount(count_));
    return absl::OkStatus();
  }

 private:
  const uint64_t most_;
  const std::string file_;
  uint64_t count_ = 0;
};

absl::Status ReportAdded(const Arguments& args, const Tally& tally) {
  if (tally.late > 0 && tally.late == tally.items)
    return OutOfRange("nothing was added, as every time has left the window");
  if (tally.late > 0)
    std::println(stderr, "sketchctl: left out {} from before the window",
                 CountItems(tally.late));
  PrintNote(
      args.audience,
      "added " + CountItems(tally.items - tally.late) +
          (tally.flagged ? ", " + FormatCount(*tally.flagged) + " new" : ""));
  return absl::OkStatus();
}

}  // namespace

absl::Status Add(const client::Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto sketch, OpenForEdits(client, args));
  SKETCHD_RETURN_IF_ERROR(CheckCanAdd(sketch.spec(), args));
  RowFacts row{args.weight};
  AddBatch batch;
  const Consumer note = [&, check = ItemCheckFor(sketch.spec()),
                         takes_numbers = Takes<WeightedValues>(sketch.spec())](
                            std::string_view item) {
    if (check) SKETCHD_RETURN_IF_ERROR(check(item));
    if (takes_numbers) {
      SKETCHD_ASSIGN_OR_RETURN(const double number, ParseNumber(item));
      batch.numbers.push_back(number);
    }
    if (row.weight) batch.weights.push_back(*row.weight);
    if (row.time) batch.times.push_back(*row.time);
    return absl::OkStatus();
  };
  const auto send = [&](Items items, auto done) {
    std::exchange(batch, {}).Send(sketch, items, std::move(done));
  };
  ItemSource source = SourceThatFills(row, args, sketch.spec());
  BadLines bad_lines(args.most_bad_lines, NameOf(source.text));
  if (args.most_bad_lines > 0)
    source.text.on_bad_line = std::bind_front(&BadLines::Skip, &bad_lines);
  SKETCHD_ASSIGN_OR_RETURN(const Tally tally,
                           StreamEdits(args, source, "adding", note, send));
  SKETCHD_RETURN_IF_ERROR(bad_lines.Report(tally));
  return ReportAdded(args, tally);
}

absl::Status Remove(const client::Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto sketch, OpenForEdits(client, args));
  const auto send = [&](Items items, auto done) {
    sketch.SendRemove(items, std::move(done));
  };
  SKETCHD_ASSIGN_OR_RETURN(
      const Tally tally,
      StreamEdits(args, args.items, "removing", nullptr, send));
  const uint64_t found = tally.flagged.value_or(0);
  PrintNote(args.audience, "removed " + CountItems(found));
  if (found < tally.items)
    std::println(stderr, "sketchctl: did not find {}",
                 CountItems(tally.items - found));
  return absl::OkStatus();
}

}  // namespace sketchd::cli
