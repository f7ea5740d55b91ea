#include "core/sketch/edits.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace sketchd {
namespace {

using Applied = absl::StatusOr<std::optional<AnyReceipt>>;

// One edit, for the functions that do more than apply it.
struct Editing {
  Applied Apply(const AnyInput& some) const {
    return sketch.Apply(some, now, event);
  }
  template <Stored S>
  auto Ask(const typename S::Question& question) const {
    return S::Ask(sketch.LiveAt<S>(now), question);
  }

  AnySketch& sketch;
  const AnyInput& input;
  Instant now;
  std::optional<Instant> event;
};

bool WasMade(const Applied& applied) { return applied.ok() && *applied; }

auto& HashesIn(auto& input) {
  if constexpr (requires { input.hashes; }) {
    return input.hashes;
  } else {
    return input;
  }
}

template <Filter S>
Applied AddAbsent(const Editing& edit, InputOf<S> input) {
  const Hashes all = std::exchange(HashesIn(input), {});
  const Flags present = edit.Ask<S>(all).present;
  Flags is_new(all.size());
  absl::flat_hash_set<Hash> seen;
  for (size_t i = 0; i < all.size(); ++i) {
    is_new[i] = !present[i] && (all.size() == 1 || seen.insert(all[i]).second);
    if (is_new[i]) HashesIn(input).push_back(all[i]);
  }
  const Applied applied = edit.Apply(ForKind<AnyInput, S>(std::move(input)));
  if (!WasMade(applied)) return applied;
  // One of them may have made a later one look present.
  const uint8_t* added = FlagsOf(**applied)->data();
  for (uint8_t& flag : is_new) flag = flag && *added++;
  return ForKind<AnyReceipt, S>(std::move(is_new));
}

Applied AddAndReport(const Editing& edit, std::type_identity<CountMin> /*kind*/,
                     const WeightedHashes& input, Report& report) {
  Applied applied = edit.Apply(edit.input);
  if (!WasMade(applied)) return applied;
  report.counts = edit.Ask<CountMin>(input.hashes).estimates;
  if (input.hashes.size() == 1) return applied;
  // An item's later repeats are not yet part of its count.
  absl::flat_hash_map<Hash, uint64_t> later(2 * input.hashes.size());
  for (size_t i = input.hashes.size(); i-- > 0;) {
    uint64_t& weight = later[input.hashes[i]];
    report.counts[i] -= weight;
    weight += input.weights.empty() ? 1 : input.weights[i];
  }
  return applied;
}

Applied AddAndReport(const Editing& edit,
                     std::type_identity<HyperLogLog> /*kind*/,
                     const Hashes& hashes, Report& report) {
  const auto slices = edit.sketch.LiveAt<HyperLogLog>(edit.now);
  Weights is_new(hashes.size());
  absl::flat_hash_set<Hash> seen;
  for (size_t i = 0; i < hashes.size(); ++i) {
    const auto lacks = [&](const HyperLogLog* slice) {
      return slice->Lacks(hashes[i]);
    };
    is_new[i] = std::ranges::all_of(slices, lacks) &&
                (hashes.size() == 1 || seen.insert(hashes[i]).second);
  }
  Applied applied = edit.Apply(edit.input);
  if (!WasMade(applied)) return applied;
  report.changed = std::ranges::contains(is_new, 1);
  report.counts = std::move(is_new);
  return applied;
}

Applied AddAndReport(const Editing& edit, std::type_identity<TopK> /*kind*/,
                     const WeightedItems& input, Report& report) {
  if (TopK* plain = edit.sketch.As<TopK>()) {
    SKETCHD_ASSIGN_OR_RETURN(Departures left, plain->ApplyAndWatch(input));
    report = {.counts = std::move(left.counts), .left = std::move(left.items)};
    return ForKind<AnyReceipt, TopK>(Nothing());
  }
  // A window's top is that of a union, which is too slow to rank for each item.
  const uint64_t k = std::get<TopKSpec>(edit.sketch.spec().kind).k;
  const Ranking before = edit.Ask<TopK>(k);
  Applied applied = edit.Apply(edit.input);
  if (!WasMade(applied) || input.lengths.empty()) return applied;
  const Ranking after = edit.Ask<TopK>(k);
  absl::flat_hash_set<std::string_view> stayed;
  for (const Ranking::Row& row : after.rows) stayed.insert(row.item);
  for (const Ranking::Row& row : before.rows) {
    if (!stayed.contains(row.item)) report.left.push_back(row.item);
  }
  report.counts.resize(input.lengths.size());
  report.counts.back() = report.left.size();
  return applied;
}

template <class S>
concept Reporting =
    requires(const Editing& edit, const InputOf<S>& input, Report& report) {
      AddAndReport(edit, std::type_identity<S>(), input, report);
    };

// An input is a list, or a struct whose lists are empty or have an element for
// each item.
size_t LengthOf(const auto& input) {
  size_t length = 0;
  if constexpr (List<std::decay_t<decltype(input)>>) {
    length = input.size();
  } else if constexpr (Record<std::decay_t<decltype(input)>>) {
    boost::pfr::for_each_field(input, [&]<class Field>(const Field& field) {
      if constexpr (List<Field>) length = std::max(length, field.size());
    });
  }
  return length;
}

template <class T>
T CopyPart(const T& whole, size_t first, size_t count) {
  if constexpr (List<T>) {
    const auto part = whole | std::views::drop(first) | std::views::take(count);
    return T(part.begin(), part.end());
  } else {
    return whole;
  }
}

template <class Input>
Input PartOfInput(const Input& input, size_t first, size_t count,
                  size_t& bytes_taken) {
  if constexpr (std::same_as<Input, WeightedItems>) {
    Input part{"", CopyPart(input.lengths, first, count),
               CopyPart(input.weights, first, count)};
    part.bytes.assign(
        input.bytes, bytes_taken,
        std::ranges::fold_left(part.lengths, size_t{0}, std::plus()));
    bytes_taken += part.bytes.size();
    return part;
  } else if constexpr (Record<Input>) {
    return std::apply(
        [&](const auto&... fields) {
          return Input{CopyPart(fields, first, count)...};
        },
        boost::pfr::structure_tie(input));
  } else {
    return CopyPart(input, first, count);
  }
}

}  // namespace

absl::Status CheckOptions(const SketchSpec& spec, EditOptions options) {
  return VisitKind(spec.kind, [&]<class S>(const auto&) {
    if (options.if_absent && !Filter<S>) {
      return InvalidArgument(
          "`if_absent` is for a filter, not a sketch of kind {}", S::kName);
    }
    if (options.report && !Reporting<S>) {
      return InvalidArgument("a sketch of kind {} has no `report` to give",
                             S::kName);
    }
    return absl::OkStatus();
  });
}

bool TakeTheSameInput(const SketchSpec& a, const SketchSpec& b) {
  return VisitKind(a.kind, [&]<class S>(const auto& ours) {
    const auto* theirs = std::get_if<SpecOf<S>>(&b.kind);
    if (theirs == nullptr || !Mergeable<S>) return a == b;
    if constexpr (requires { ours.ignore_case; })
      return ours.ignore_case == theirs->ignore_case;
    return true;
  });
}

bool ReportsByItem(const SketchSpec& spec) {
  return !spec.window || !std::holds_alternative<TopKSpec>(spec.kind);
}

Applied ApplyEdit(AnySketch& sketch, const AnyInput& input, Instant now,
                  std::optional<Instant> event, EditOptions options,
                  Report& report) {
  const Editing edit{sketch, input, now, event};
  if (!options.report && !options.if_absent) return edit.Apply(input);
  return VisitKind(input, [&]<class S>(const auto& typed) {
    if constexpr (Filter<S>) {
      return AddAbsent<S>(edit, typed);
    } else if constexpr (Reporting<S>) {
      return AddAndReport(edit, std::type_identity<S>(), typed, report);
    } else {
      return edit.Apply(input);
    }
  });
}

size_t CountOf(const AnyInput& input) {
  return std::visit([](const auto& typed) { return LengthOf(typed); }, input);
}

AnyInput Splitter::TakeUpTo(size_t end) {
  const size_t first = std::exchange(items_taken_, end);
  return VisitKind(input_, [&]<class S>(const auto& typed) {
    return ForKind<AnyInput, S>(
        PartOfInput(typed, first, end - first, bytes_taken_));
  });
}

const Flags* FlagsOf(const AnyReceipt& receipt) {
  return std::visit(
      []<class Receipt>(const Receipt& typed) -> const Flags* {
        if constexpr (std::same_as<Receipt, Flags>) return &typed;
        return nullptr;
      },
      receipt);
}

}  // namespace sketchd
