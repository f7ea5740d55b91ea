// Merge, from sketches on the server. An upload is merged in transfers.cc.

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "proto/wire/names.h"
#include "server/service/partition_service.h"
#include "server/service/selection.h"
#include "server/service/writes.h"

namespace sketchd {
namespace {

// A filter that turns out too full knows only the two that it was merging.
absl::Status WithTotal(const absl::Status& refusal,
                       std::vector<NamedObject> sources,
                       const ObjectPtr& destination) {
  if (destination) sources.push_back({"", destination});
  if (!absl::IsFailedPrecondition(refusal) || sources.size() <= 2 ||
      sources[0].object->spec().window) {
    return refusal;
  }
  uint64_t load = 0;
  for (const NamedObject& named : sources) {
    load += named.object->Read()->fill().load;
  }
  return FailedPrecondition("{} (all {} together need up to {})",
                            MessageOf(refusal), sources.size(),
                            FormatCount(load));
}

absl::Status CheckHasSources(const v1::MergeRequest& request) {
  if (!request.sources().empty() || request.has_create() ||
      request.into() == v1::INTO_EMPTIED)
    return absl::OkStatus();
  return InvalidArgument("a merge needs at least one source");
}

// Merges in an empty sketch. That creates the destination if it is missing,
// even if it goes while the merge is on its way.
absl::StatusOr<Action> PrepareEmpty(Partition& partition,
                                    const v1::MergeRequest& request,
                                    const NamedObject& destination,
                                    Lease& lease, std::string& exported) {
  SKETCHD_ASSIGN_OR_RETURN(
      const SketchSpec spec,
      destination.object
          ? destination.object->spec()
          : SpecToCreate(destination.name, request.create(), nullptr));
  SKETCHD_RETURN_IF_ERROR(lease.Grow(BytesAt(spec, 0)));
  UnionBuilder all(lease, partition.Now());
  SKETCHD_RETURN_IF_ERROR(all.Add(AnySketch::Create(spec).value()));
  return all.MergeInto(destination, exported);
}

// The action points into `exported`.
absl::StatusOr<Action> Prepare(Partition& partition, Finder& finder,
                               const v1::MergeRequest& request, Lease& lease,
                               std::string& exported) {
  SKETCHD_RETURN_IF_ERROR(CheckHasSources(request));
  std::vector<NamedObject> sources;
  if (!request.sources().empty()) {
    SKETCHD_ASSIGN_OR_RETURN(
        sources, Select(finder, {request.sources(), "", request.skip_missing(),
                                 /*is_use=*/true, request.kind()}));
    SKETCHD_RETURN_IF_ERROR(CheckCombinable(sources));
  }
  const NamedObject destination{request.destination(),
                                partition.Find(request.destination())};
  if (destination.object)
    SKETCHD_RETURN_IF_ERROR(CheckKind(
        destination.name, destination.object->spec(), request.kind()));
  std::erase_if(sources, [&](const NamedObject& source) {
    return source.name == destination.name ||
           source.object == destination.object;
  });
  if (sources.empty() && request.has_create())
    return PrepareEmpty(partition, request, destination, lease, exported);
  if (sources.empty()) {
    if (destination.object) return action::Merge{destination.object->spec()};
    return NothingToMerge(destination.name);
  }
  if (destination.object) {
    SKETCHD_RETURN_IF_ERROR(CheckCombinable(destination, sources.front()));
  }

  UnionBuilder all(lease, partition.Now());
  absl::Status status;
  for (const NamedObject& source : sources) {
    source.object->WhileUnchanged(
        [&](const AnySketch& sketch, Position) { status = all.Add(sketch); });
    if (!status.ok()) return WithTotal(status, sources, destination.object);
  }
  const auto finds_the_same = [&](Finder& other) {
    return std::ranges::all_of(sources, [&](const NamedObject& source) {
      return other.Find(source.name, /*is_use=*/false).value_or(nullptr) ==
             source.object;
    });
  };
  if (!finder.IsUpToDate(finds_the_same))
    return Unavailable(
        "a source was renamed or deleted while it was being read; try again");
  return all.MergeInto(destination, exported);
}

bool NeedsOneStep(const v1::MergeRequest& request) {
  return request.into() != v1::INTO_UNSPECIFIED || !request.weights().empty() ||
         request.has_spec() || request.with_expiry();
}

absl::StatusOr<action::Combine> ReadCombine(const v1::MergeRequest& request) {
  if (!v1::Into_IsValid(request.into()))
    return InvalidArgument("`into` has an unknown value");
  action::Combine combine{
      .skip_missing = request.skip_missing(),
      .into = static_cast<action::Combine::Into>(request.into()),
      .with_expiry = request.with_expiry(),
      .kind = request.kind(),
      .result_is_a_default = !request.has_spec()};
  if (combine.with_expiry && combine.keeps_spec_and_expiry())
    return InvalidArgument("`with_expiry` goes with INTO_NEW or INTO_REPLACED");
  if (request.has_spec() || request.has_create()) {
    SKETCHD_ASSIGN_OR_RETURN(
        combine.result,
        SpecToCreate(request.destination(),
                     request.has_spec() ? request.spec() : request.create(),
                     nullptr));
  }
  const bool has_weights = !request.weights().empty();
  if (has_weights && request.weights_size() != request.sources_size())
    return InvalidArgument("there are {} sources and {} weights",
                           request.sources_size(), request.weights_size());
  absl::flat_hash_set<std::string_view> counted;
  if (request.into() == v1::INTO_UNSPECIFIED)
    counted.insert(request.destination());
  for (int i = 0; i < request.sources_size(); ++i) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(request.sources(i)));
    combine.sources.push_back(
        {request.sources(i), has_weights
                                 ? request.weights(i)
                                 : counted.insert(request.sources(i)).second});
  }
  return combine;
}

absl::Status PrepareCombine(const v1::MergeRequest& request,
                            GroupBuilder& group, Command& command) {
  SKETCHD_ASSIGN_OR_RETURN(action::Combine combine, ReadCombine(request));
  // Admission must not let through what it cannot size.
  SKETCHD_ASSIGN_OR_RETURN(const SketchSpec spec,
                           group.SpecAfter(combine, command.name));
  GroupBuilder::Size all;
  const auto take = [&](std::string_view name, uint64_t weight) {
    if (weight == 0 || !group.Find(name).spec) return;
    const GroupBuilder::Size size = group.MostOf(name);
    AddSaturating(all.load, static_cast<uint64_t>(std::min<__uint128_t>(
                                __uint128_t{size.load} * weight, UINT64_MAX)));
    all.bytes = std::max(all.bytes, size.bytes);
  };
  for (const auto& [name, weight] : combine.sources) take(name, weight);
  take(command.name, combine.into == action::Combine::Into::kAdded);
  all.bytes = std::max(all.bytes, BytesAt(spec, all.load));
  // For the result, and for its copy while it is doubled.
  const bool doubles = std::ranges::any_of(
      request.weights(), [](uint64_t weight) { return weight > 1; });
  SKETCHD_RETURN_IF_ERROR(
      group.lease().Grow((doubles ? 2 : 1) * all.bytes + OverheadOf(spec)));
  group.Foresee(command.name, all);
  command.action = std::move(combine);
  return absl::OkStatus();
}

}  // namespace

absl::Status UnionBuilder::Add(const AnySketch& source) {
  const SketchSpec spec = source.spec();
  SKETCHD_RETURN_IF_ERROR(CheckMergeable(spec));
  // Windows may have grown in different slices.
  const uint64_t grown =
      all_ && spec.window ? all_->bytes() - BytesAt(spec, 0) : 0;
  if (const uint64_t bytes = source.bytes() + grown; bytes > covered_) {
    SKETCHD_RETURN_IF_ERROR(lease_.Grow(
        kCopiesInTransit * (bytes - std::exchange(covered_, bytes))));
  }
  return AddToUnion(all_, source, now_);
}

absl::StatusOr<Action> UnionBuilder::MergeInto(const NamedObject& destination,
                                               std::string& exported) {
  SKETCHD_RETURN_IF_ERROR(lease_
                              .CoverGrowth(destination.name, destination.object,
                                           all_->spec(), all_->fill().load)
                              .status());
  exported = all_->Export();
  return action::Merge{all_->spec(), exported};
}

Task PartitionService::Merge(const v1::MergeRequest& request,
                             std::optional<RequestId> id, Finder& sources,
                             Outcome& outcome) {
  std::string exported;
  const auto prepare = [&](Lease& lease) {
    return Prepare(partition_, sources, request, lease, exported);
  };
  co_return co_await Write(request.destination(), id, prepare, outcome);
}

bool IsOneStepMerge(const Operation& operation) {
  return operation.method == v1::Operation::kMerge &&
         NeedsOneStep(operation.message->merge());
}

// Apply finds the sources, and refuses what does not fit together.
absl::Status PrepareMerge(const v1::MergeRequest& request, GroupBuilder& group,
                          Command& command) {
  SKETCHD_RETURN_IF_ERROR(CheckHasSources(request));
  SKETCHD_RETURN_IF_ERROR(CheckUnionSize(request.sources_size()));
  if (NeedsOneStep(request) || request.has_create() || !request.kind().empty())
    return PrepareCombine(request, group, command);
  command.action =
      action::Unite{{request.sources().begin(), request.sources().end()},
                    request.skip_missing()};
  const GroupBuilder::Sighting destination = group.Find(request.destination());
  std::optional<SketchSpec> spec;
  if (destination.spec) spec = *destination.spec;
  GroupBuilder::Size all;
  for (const std::string& name : request.sources()) {
    SKETCHD_RETURN_IF_ERROR(wire::CheckName(name));
    const GroupBuilder::Sighting source = group.Find(name);
    if (!source.spec) continue;
    if (!spec) spec = *source.spec;
    const GroupBuilder::Size size = group.MostOf(name);
    AddSaturating(all.load, size.load);
    all.bytes = std::max(all.bytes, size.bytes);
  }
  if (!spec) return absl::OkStatus();
  // For the union, which a snapshot may keep, and for what its load does not
  // explain.
  const uint64_t unexplained =
      all.bytes - std::min(all.bytes, BytesAt(*spec, all.load));
  SKETCHD_RETURN_IF_ERROR(group.lease().Grow(all.bytes + unexplained));
  SKETCHD_RETURN_IF_ERROR(
      group.CoverGrowth(command, destination.object, *spec, all.load));
  group.Foresee(command.name, {0, all.bytes});
  return absl::OkStatus();
}

}  // namespace sketchd
