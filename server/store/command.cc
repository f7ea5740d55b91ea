#include "server/store/command.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/base/checksum.h"
#include "core/sketch/any_sketch.h"
#include "core/sketch/weighted_sum.h"

namespace sketchd {

namespace {

uint64_t FingerprintOf(const Command& command, const Action& action) {
  if (std::holds_alternative<action::Refuse>(action)) return 0;
  // A merge may be retried inside an atomic batch or outside one.
  if (std::holds_alternative<action::Unite>(action))
    return FingerprintOf(command, action::Merge());
  uint64_t contents = 0;
  if (const auto* import = std::get_if<action::Import>(&action)) {
    // An export ends in its own checksum, so its end stands for all of it.
    contents = Checksum(import->exported.substr(import->exported.size() - 8));
  } else if (!std::holds_alternative<action::Merge>(action)) {
    // Not for a merge, whose sources may change between two tries. The writer
    // is kept for its buffer.
    thread_local uint64_t sum = 0;
    thread_local Writer writer(
        64 << 10, [](std::string_view piece) { sum = Checksum(piece, sum); });
    sum = 0;
    writer.Clear();
    writer.Put(action);
    if (const auto [report, if_absent, any_spec] = command.options;
        report || if_absent)
      writer.Put(std::array{report, if_absent});
    contents = Checksum(writer.bytes(), sum);
  }
  return Checksum(command.name, contents + action.index()) | 1;
}

// Gives `take` each part's action.
void ForEachPart(const Command& run, auto take) {
  const auto& edit = std::get<action::Edit>(run.action);
  Splitter splitter(edit.input);
  for (const uint32_t end : run.ends)
    take(Action(action::Edit{edit.spec, splitter.TakeUpTo(end), edit.create,
                             edit.event}));
}

}  // namespace

Share Share::Of(const Outcomes& outcomes, const Ends& ends, size_t part) {
  if (ends.empty() || outcomes.size() > 1) return {outcomes[part]};
  const size_t first = part == 0 ? 0 : ends[part - 1];
  return {outcomes[0], part == 0, first, ends[part] - first};
}

std::span<const uint8_t> Share::flags() const {
  const Flags* all = outcome.result && outcome.result->receipt
                         ? FlagsOf(*outcome.result->receipt)
                         : nullptr;
  if (all == nullptr || first_item > all->size()) return {};
  return {all->data() + first_item, std::min(items, all->size() - first_item)};
}

void Share::CopyReportTo(Report& part) const {
  const Report& all = outcome.report;
  if (first_item > all.counts.size() || items >= all.counts.size())
    return void(part = all);
  const auto first = all.counts.begin() + first_item;
  uint64_t sum = 0;
  for (const uint64_t count :
       std::span(first, all.counts.end()) | std::views::take(items)) {
    part.counts.push_back(count);
    sum += count;
  }
  part.changed = all.changed && sum > 0;
  if (all.left.empty() || sum == 0) return;
  const uint64_t before =
      std::accumulate(all.counts.begin(), first, uint64_t{0});
  part.left.assign_range(all.left | std::views::drop(before) |
                         std::views::take(sum));
}

Outcome Share::Copy() const {
  if (!outcome.result || !outcome.result->receipt) return outcome;
  const Result& result = *outcome.result;
  const AnyReceipt receipt =
      VisitKind(*result.receipt, [&]<class S>(const auto& whole) {
        if constexpr (std::same_as<ReceiptOf<S>, Flags>) {
          return ForKind<AnyReceipt, S>(Flags(flags().begin(), flags().end()));
        } else {
          return ForKind<AnyReceipt, S>(whole);
        }
      });
  Outcome copy{outcome.status, Result{created(), result.spec, result.stats,
                                      result.expiry, receipt}};
  CopyReportTo(copy.report);
  return copy;
}

std::vector<Command> Command::Split() const {
  std::vector<Command> all;
  ForEachPart(*this, [&](Action part) {
    Command& alone =
        all.emplace_back(request, name, std::move(part), Ends(), options);
    if (request) alone.request->index += all.size() - 1;
    alone.growth_bytes = growth_bytes;
    alone.log_bytes = log_bytes / ends.size();
  });
  return all;
}

Share Command::ShareOf(size_t part) const {
  return parts.empty() ? Share::Of(outcomes, ends, part)
                       : Share{parts[part].outcomes[0]};
}

SmallVector<uint64_t> Fingerprints(const Command& command) {
  if (command.ends.empty()) return {FingerprintOf(command, command.action)};
  SmallVector<uint64_t> fingerprints;
  ForEachPart(command, [&](const Action& part) {
    fingerprints.push_back(FingerprintOf(command, part));
  });
  return fingerprints;
}

absl::Status CheckCombinable(std::string_view a_name, const SketchSpec& a,
                             std::string_view b_name, const SketchSpec& b) {
  const absl::Status same = CheckSameShape(a, b);
  if (same.ok()) return same;
  return Annotate(same, std::format("cannot combine {} and {}", Quoted(a_name),
                                    Quoted(b_name)));
}

absl::Status CheckKind(std::string_view name, const SketchSpec& spec,
                       std::string_view kind) {
  if (kind.empty() || kind == KindName(spec)) return absl::OkStatus();
  return FailedPrecondition("{} is of kind {}, not {}", Quoted(name),
                            KindName(spec), Quoted(kind));
}

absl::StatusOr<SketchSpec> SpecAfter(
    const action::Combine& combine, std::string_view destination,
    absl::FunctionRef<const SketchSpec*(std::string_view)> find) {
  using Into = action::Combine::Into;
  const SketchSpec* old = find(destination);
  if (old) SKETCHD_RETURN_IF_ERROR(CheckKind(destination, *old, combine.kind));
  if (!old && combine.into == Into::kEmptied) return NoSuchSketch(destination);

  std::vector<std::pair<std::string_view, const SketchSpec*>> parts;
  for (const action::Combine::Source& source : combine.sources) {
    const SketchSpec* spec = find(source.name);
    if (!spec && combine.skip_missing) continue;
    if (!spec) return NoSuchSketch(source.name);
    SKETCHD_RETURN_IF_ERROR(CheckKind(source.name, *spec, combine.kind));
    parts.emplace_back(source.name, spec);
  }
  if (old && combine.into == Into::kNew) return NameTaken(destination);

  const SketchSpec* result = combine.keeps_spec_and_expiry() ? old : nullptr;
  if (!result) {
    for (const auto& [name, spec] : parts)
      result = result ? &FinerOf(*result, *spec) : spec;
  }
  if (combine.result && (!result || !combine.result_is_a_default))
    result = &*combine.result;
  if (!result)
    return parts.empty() && old ? NotFound("no source exists")
                                : NothingToMerge(destination);

  const bool is_a_copy = combine.sources.size() == 1 && parts.size() == 1 &&
                         combine.sources[0].weight == 1 &&
                         *parts[0].second == *result &&
                         !(old && combine.keeps_spec_and_expiry());
  if (is_a_copy) return *result;
  // Any other merge can fail, and then the old sketch's items must stay.
  if (old) parts.emplace_back(destination, old);
  for (const auto& [name, spec] : parts) {
    SKETCHD_RETURN_IF_ERROR(
        Annotate(CheckCanHold(*result, *spec),
                 std::format("cannot merge {} into {}", Quoted(name),
                             Quoted(destination))));
  }
  return *result;
}

absl::Status NameTaken(std::string_view name) {
  return AlreadyExists("{} exists; delete it or ask to replace it",
                       Quoted(name));
}

absl::Status NothingToMerge(std::string_view destination) {
  return NotFound("neither {} nor any source exists", Quoted(destination));
}

absl::Status NoSuchSketch(std::string_view name) {
  return NotFound("there is no sketch named {}", Quoted(name));
}

absl::Status SpecConflict(std::string_view name, const SketchSpec& existing,
                          const SketchSpec& wanted) {
  return AlreadyExists(
      "{} exists and its {}; use the same spec or another name", Quoted(name),
      MessageOf(CheckSameSpec(existing, wanted)));
}

}  // namespace sketchd
