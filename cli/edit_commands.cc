// The commands that add and remove items.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/commands.h"
#include "cli/item_stream.h"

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
  std::optional<uint64_t> flagged;  // None if the kind gives no flags.
};

// An error says how many items went through before it.
absl::StatusOr<Tally> StreamEdits(const Arguments& args, std::string_view doing,
                                  const Consumer& check,
                                  const SendItems& send) {
  Tally tally;
  const absl::Status status = StreamItems(
      args.items, kEditsPerCall, check, send,
      [&](Items items, const v1::OperationResult& result) {
        tally.items += items.size();
        const auto& flags =
            result.has_add() ? result.add().is_new() : result.remove().found();
        if (!flags.empty())
          tally.flagged =
              tally.flagged.value_or(0) + std::ranges::count(flags, true);
        if (args.audience == Audience::kJson) {
          result.has_add() ? PrintJson(result.add())
                           : PrintJson(result.remove());
        } else if (args.audience == Audience::kTerminal) {
          fmt::print(stderr, "{}\r", CountItems(tally.items));
        }
      });
  if (status.ok()) return tally;
  if (tally.items == 0) return status;
  return Annotate(status, fmt::format("after {} the first {}", doing,
                                      CountItems(tally.items)));
}

absl::StatusOr<client::Handle> OpenForEdits(const client::Client& client,
                                            const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(auto sketch, client.Open<client::Handle>(args.name));
  sketch.set_event_time(args.time);
  sketch.set_items_per_call(kEditsPerCall);
  return sketch;
}

}  // namespace

absl::Status Add(const client::Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto sketch, OpenForEdits(client, args));
  if (Takes<std::vector<DocumentEdit>>(sketch.spec())) {
    return FailedPrecondition("{:?} holds documents; add them with `index`",
                              args.name);
  }
  const bool takes_numbers = Takes<WeightedValues>(sketch.spec());
  if (takes_numbers && args.items.words) {
    return InvalidArgument(
        "--words would drop the numbers' signs; give one a line");
  }
  std::vector<double> numbers;  // Of the batch that is filling.
  const Consumer parse_number = [&](std::string_view item) {
    SKETCHD_ASSIGN_OR_RETURN(numbers.emplace_back(), ParseNumber(item));
    return absl::OkStatus();
  };
  const auto send = [&](Items items, auto done) {
    const std::vector<uint64_t> weights(args.weight ? items.size() : 0,
                                        args.weight.value_or(1));
    if (takes_numbers) {
      sketch.SendAdd(std::exchange(numbers, {}), weights, std::move(done));
    } else {
      sketch.SendAdd(items, weights, std::move(done));
    }
  };
  SKETCHD_ASSIGN_OR_RETURN(
      const Tally tally,
      StreamEdits(args, "adding",
                  takes_numbers ? parse_number : ItemCheckFor(sketch.spec()),
                  send));
  PrintNote(
      args.audience,
      "added " + CountItems(tally.items) +
          (tally.flagged ? ", " + FormatCount(*tally.flagged) + " new" : ""));
  return absl::OkStatus();
}

absl::Status Remove(const client::Client& client, const Arguments& args) {
  SKETCHD_ASSIGN_OR_RETURN(const auto sketch, OpenForEdits(client, args));
  const auto send = [&](Items items, auto done) {
    sketch.SendRemove(items, std::move(done));
  };
  SKETCHD_ASSIGN_OR_RETURN(const Tally tally,
                           StreamEdits(args, "removing", nullptr, send));
  const uint64_t found = tally.flagged.value_or(0);
  PrintNote(args.audience, "removed " + CountItems(found));
  if (found < tally.items)
    fmt::print(stderr, "sketchctl: did not find {}\n",
               CountItems(tally.items - found));
  return absl::OkStatus();
}

}  // namespace sketchd::cli
