// The walk through a batch. Its writes become one group for each partition, and
// a read that follows them rides in that group. Any other read is answered in
// place.

#include <map>
#include <utility>

#include "core/base/text.h"
#include "server/service/batch_reads.h"
#include "server/service/batch_routes.h"
#include "server/service/cluster_finder.h"
#include "server/service/service.h"
#include "server/service/writes.h"

namespace sketchd {

class BatchRun {
 public:
  BatchRun(Service& service, const Caller& caller, const Grants& grants,
           Batch& batch, Lease& share, BatchOrder* order)
      : service_(service),
        router_(service.router_),
        caller_(caller),
        grants_(grants),
        batch_(batch),
        reads_(batch, share, service.budget_.workspace()),
        order_(order) {}

  bool has_stepped_aside() const { return has_stepped_aside_; }

  Task AnswerAll() {
    SKETCHD_CO_RETURN_IF_ERROR(
        CheckRequestId(batch_.request, batch_.operations.size()));
    const auto only = batch_.is_atomic ? OnlyPartitionOf(batch_, router_) : 0;
    SKETCHD_CO_RETURN_IF_ERROR(only.status());
    for (std::span<const Operation> rest = batch_.operations; !rest.empty();) {
      const uint32_t partition =
          batch_.is_atomic ? *only : router_.PartitionOf(rest[0].name);
      Place& place = PlaceOf(partition);
      if (place.holder) Prefetch(rest, place.holder->partition());
      Run run = FirstRun(rest);
      if (!place.holder && (batch_.is_atomic || !run[0].is_wide)) {
        run = BoundFor(partition, rest);
        batch_.FailIf(co_await PassOn(run, partition), run);
      } else if (!batch_.FailIf(Check(run[0]), run) && !TryAtOnce(run, place)) {
        for (const Operation& one : run)
          batch_.FailIf(co_await AnswerPatiently(one, place), {&one, 1});
      }
      rest = rest.subspan(run.size());
    }
    if (!has_open_groups_) co_return absl::OkStatus();
    co_return co_await Commit(/*is_last=*/true);
  }

 private:
  // One partition, for the time of the batch.
  struct Place {
    Router::Holder holder;  // Null if it is on another server.
    std::optional<GroupBuilder> group;
    std::vector<Run> riders;
  };

  absl::Status Check(const Operation& operation) const {
    SKETCHD_RETURN_IF_ERROR(Authorize(grants_, operation));
    SKETCHD_RETURN_IF_ERROR(CheckRequestId(operation.request));
    return CheckStaysAtHome(operation, router_);
  }

  // Stays ahead of a walk that goes from one sketch to another.
  void Prefetch(std::span<const Operation> rest, const Partition& partition) {
    constexpr size_t kMost = Directory::kMostToPrefetch;
    if (rest.data() < prefetched_ || rest.size() < kMost / 4) return;
    SmallVector<std::string_view, kMost> names;
    for (const Operation& next : rest | std::views::take(kMost)) {
      if (names.empty() || next.name != names.back())
        names.push_back(next.name);
      prefetched_ = &next + 1;
    }
    if (names.size() >= kMost / 4) partition.Prefetch(names);
  }

  // Takes a run without waiting, if it can.
  bool TryAtOnce(Run run, Place& place) {
    const Operation& first = run[0];
    if (!first.is_read()) {
      return JoinsAGroup(first) &&
             (!MovesSketches(first) || IsCurrent(place)) &&
             !GroupIn(place, run).is_full() && Admit(run, *place.group).ok();
    }
    if (batch_.is_atomic || (!first.is_wide && HasWrites(place))) {
      reads_.Ride(run, GroupIn(place, run));
      place.riders.push_back(run);
      return true;
    }
    return !first.message && !HasAnyWrites() && IsAlone() &&
           (first.allow_stale || IsCurrent(place)) &&
           reads_.TryInPlace(run, place.holder->partition());
  }

  Task AnswerPatiently(const Operation& operation, Place& place) {
    if (JoinsAGroup(operation))
      co_return co_await AdmitOrRefuse(operation, place);
    SKETCHD_CO_RETURN_IF_ERROR(co_await AwaitAllBefore());
    if (operation.is_read()) co_return co_await ReadAlone(operation, place);
    co_return co_await (IsOneStepMerge(operation)
                            ? MergeInOneStep(operation, place)
                            : MergeAlone(operation, place));
  }

  // Any other merge needs a group of its own.
  bool JoinsAGroup(const Operation& operation) const {
    return !operation.is_read() &&
           (operation.method != v1::Operation::kMerge || batch_.is_atomic);
  }

  // What later operations make of a name depends on what such a one finds.
  static bool MovesSketches(const Operation& operation) {
    return operation.method == v1::Operation::kRename ||
           operation.method == v1::Operation::kMerge;
  }

  absl::Status Admit(Run run, GroupBuilder& group) {
    Command command = CommandFor(run[0]);
    SKETCHD_RETURN_IF_ERROR(
        run[0].is_edit()
            ? PrepareEdit(batch_, run, group, last_create_, command)
            : PrepareWrite(*run[0].message, group, command));
    // This bounds the reply, and keeps the batch's last writes from pushing its
    // first out of the request table.
    if (constexpr uint64_t kMost = RequestTable::kMaxReplyBytes / 4;
        command.options.report &&
        (report_bytes_ += MostReportBytes(command)) > kMost) {
      return ResourceExhausted(
          "the batch's reports could pass {}; send the rest in another",
          FormatBytes(kMost));
    }
    group.Add(std::move(command), batch_.IndexOf(run[0]));
    return absl::OkStatus();
  }

  Task AdmitOrRefuse(const Operation& write, Place& place) {
    const Run alone(&write, 1);
    if (GroupIn(place, alone).is_full())
      SKETCHD_CO_RETURN_IF_ERROR(co_await Commit());
    if (MovesSketches(write))
      SKETCHD_CO_RETURN_IF_ERROR(co_await CatchUp(place));
    absl::Status refusal = Admit(alone, GroupIn(place, alone));
    if (refusal.ok()) co_return refusal;

    // The cause may be a write under way. It may yet give back its lease, leave
    // the name otherwise than foreseen, or reach this replica.
    if (!place.group->group().is_atomic &&
        (absl::IsResourceExhausted(refusal) ||
         place.group->Changes(write.name)))
      SKETCHD_CO_RETURN_IF_ERROR(co_await Commit());
    SKETCHD_CO_RETURN_IF_ERROR(co_await AwaitEarlierBatches());
    SKETCHD_CO_RETURN_IF_ERROR(co_await CatchUp(place));
    refusal = Admit(alone, GroupIn(place, alone));
    if (refusal.ok()) co_return refusal;

    std::optional<Outcome> outcome;
    SKETCHD_CO_RETURN_IF_ERROR(co_await place.group->Refuse(
        CommandFor(write), batch_.IndexOf(write), refusal, outcome));
    if (outcome) AnswerWrite(write, {*outcome}, batch_.AnswerTo(write));
    co_return absl::OkStatus();
  }

  Command CommandFor(const Operation& write) const {
    return {write.request ? write.request : batch_.SharedIdAt(write),
            write.name};
  }

  // Sends the open groups through the log, and takes their answers.
  Task Commit(bool is_last = false) {
    std::vector<GroupBuilder*> groups;
    for (auto& [partition, place] : places_) {
      if (HasWrites(place) || !place.riders.empty())
        groups.push_back(&*place.group);
    }
    if (!groups.empty()) {
      SKETCHD_CO_RETURN_IF_ERROR(co_await Until(
          [&](Done done) { Submit(groups, is_last, std::move(done)); }));
      // This may be the log's thread, which must not be given more to do.
      if (!is_last) co_await OnWorker(service_.workers_);
    }
    for (auto& [partition, place] : places_) {
      if (!place.group) continue;
      TakeAnswers(*place.group);
      const absl::Status failure = place.group->group().failure;
      place.group.reset();
      const std::vector<Run> riders = std::exchange(place.riders, {});
      if (failure.ok() || riders.empty()) continue;
      // Reads go on when the log takes no writes.
      co_await OnWorker(service_.workers_);
      for (const Operation& read : std::views::join(riders)) {
        absl::Status status = failure;
        if (!batch_.is_atomic) status = co_await ReadAlone(read, place);
        batch_.FailIf(status, {&read, 1});
      }
    }
    has_open_groups_ = false;
    co_return absl::OkStatus();
  }

  void Submit(std::span<GroupBuilder* const> groups, bool is_last, Done done) {
    // A later batch could not tell what a name will come to mean.
    has_stepped_aside_ =
        is_last && order_ &&
        std::ranges::none_of(groups, &GroupBuilder::changes_names);
    groups_under_way_ = groups.size();
    when_committed_ = std::move(done);
    for (GroupBuilder* group : groups) {
      group->Submit([this] {
        if (--groups_under_way_ == 0)
          std::exchange(when_committed_, nullptr)({});
      });
    }
    if (has_stepped_aside_) order_->StepAside();
  }

  void TakeAnswers(const GroupBuilder& group) {
    for (size_t index = 0; const Command& command : group.group().commands) {
      const size_t first = group.TagOf(index++);
      if (first == GroupBuilder::kNoTag) continue;
      for (size_t part = 0; part < command.part_count(); ++part) {
        AnswerWrite(batch_.operations[first + part], command.ShareOf(part),
                    batch_.answers[first + part]);
      }
    }
  }

  Task MergeInOneStep(const Operation& merge, Place& place) {
    OpenGroup(place, /*is_atomic=*/true);
    const absl::Status admitted = co_await AdmitOrRefuse(merge, place);
    SKETCHD_CO_RETURN_IF_ERROR(co_await Commit());
    co_return admitted;
  }

  // It carries its sources, which it has to read first.
  Task MergeAlone(const Operation& merge, Place& place) {
    SKETCHD_CO_RETURN_IF_ERROR(co_await CatchUp(place, merge.name));
    co_await OnWorker(service_.callers_of_peers_);
    LocalFinder here(place.holder->partition());
    ClusterFinder anywhere(service_, caller_.ArrivingNow(),
                           /*allow_stale=*/false);
    Outcome outcome;
    SKETCHD_CO_RETURN_IF_ERROR(co_await place.holder->Merge(
        merge.message->merge(), CommandFor(merge).request,
        router_.peers() ? anywhere : static_cast<Finder&>(here), outcome));
    AnswerWrite(merge, {outcome}, batch_.AnswerTo(merge));
    co_return absl::OkStatus();
  }

  Task ReadAlone(const Operation& read, Place& place) {
    if (read.is_wide && router_.peers()) {
      co_await OnWorker(service_.callers_of_peers_);
      ClusterFinder finder(service_, caller_.ArrivingNow(), read.allow_stale);
      co_return reads_.AnswerFrom(finder, read);
    }
    if (!read.allow_stale)
      SKETCHD_CO_RETURN_IF_ERROR(co_await CatchUp(place, read.name));
    co_return co_await reads_.AnswerAlone(read, *place.holder);
  }

  // The first operations, so far as they can go to that partition's holder.
  Run BoundFor(uint32_t partition, Run rest) const {
    if (batch_.is_atomic) return rest;
    return {
        rest.begin(), std::ranges::find_if(rest, [&](const Operation& next) {
          return next.is_wide || router_.PartitionOf(next.name) != partition;
        })};
  }

  Task PassOn(Run some, uint32_t partition) {
    SKETCHD_CO_RETURN_IF_ERROR(co_await AwaitAllBefore());
    if (std::ranges::all_of(some, &Operation::is_read))
      SKETCHD_CO_RETURN_IF_ERROR(reads_.CheckRoom(some[0]));
    SKETCHD_CO_RETURN_IF_ERROR(
        co_await Forward(batch_, some, partition, caller_, router_));
    reads_.TakeRoom(some);
    co_return absl::OkStatus();
  }

  bool IsCurrent(const Place& place) const {
    return place.holder->IsCurrent(caller_.arrived());
  }
  Task CatchUp(Place& place, std::string_view name = "") const {
    return place.holder->CatchUp(caller_.arrived(), name);
  }

  bool IsAlone() const { return !order_ || order_->is_alone(); }
  Task AwaitEarlierBatches() {
    if (IsAlone()) co_return absl::OkStatus();
    co_return co_await Until(
        [&](Done done) { order_->WhenAlone(std::move(done)); });
  }
  Task AwaitAllBefore() {
    if (has_open_groups_) SKETCHD_CO_RETURN_IF_ERROR(co_await Commit());
    co_return co_await AwaitEarlierBatches();
  }

  Place& PlaceOf(uint32_t partition) {
    const auto [place, is_new] = places_.try_emplace(partition);
    if (is_new) place->second.holder = router_.HolderOf(partition);
    return place->second;
  }

  void OpenGroup(Place& place, bool is_atomic) {
    has_open_groups_ = true;
    place.group.emplace(place.holder->partition(), service_.budget_, is_atomic);
  }

  GroupBuilder& GroupIn(Place& place, Run run) {
    if (place.group) return *place.group;
    OpenGroup(place, batch_.is_atomic);
    // Room for the rest, if it is like this run.
    const size_t rest = batch_.operations.size() - batch_.IndexOf(run[0]);
    place.group->Reserve(rest / run.size() / router_.partitions());
    return *place.group;
  }

  static bool HasWrites(const Place& place) {
    return place.group && !place.group->group().commands.empty();
  }
  bool HasAnyWrites() const {
    return has_open_groups_ &&
           std::ranges::any_of(places_ | std::views::values, HasWrites);
  }

  Service& service_;
  const Router& router_;
  const Caller& caller_;
  const Grants& grants_;
  Batch& batch_;
  BatchReads reads_;
  BatchOrder* const order_;

  std::map<uint32_t, Place> places_;
  const Operation* prefetched_ = batch_.operations.data();
  bool has_open_groups_ = false;
  bool has_stepped_aside_ = false;
  LastCreate last_create_;
  uint64_t report_bytes_ = 0;

  std::atomic<size_t> groups_under_way_ = 0;
  Done when_committed_;
};

Task Service::Walk(const Caller& caller, Batch& batch, Lease& share,
                   BatchOrder* order) {
  if (order) {
    SKETCHD_CO_RETURN_IF_ERROR(
        co_await Until([&](Done start) { order->Enter(std::move(start)); }));
  }
  batch.answers.resize(batch.operations.size());
  const auto grants = access_.GrantsOf(caller);
  absl::Status status = grants.status();
  bool has_stepped_aside = false;
  if (grants.ok()) {
    BatchRun run(*this, caller, **grants, batch, share, order);
    status = co_await run.AnswerAll();
    has_stepped_aside = run.has_stepped_aside();
  }
  if (order) order->Leave(has_stepped_aside);
  co_return status;
}

Task Service::Call(Caller caller, Batch& batch, Lease& share,
                   std::shared_ptr<BatchOrder> order) {
  // What is passed to another server goes alone, with its own deadline.
  const bool combines =
      !order && Combiner::Takes(batch) &&
      (!router_.peers() ||
       router_.HolderOf(router_.PartitionOf(batch.operations[0].name)));
  absl::Status status;
  if (combines) {
    status = co_await Until(
        [&](Done done) { combiner_.Join(caller, batch, std::move(done)); });
  } else {
    status = co_await Walk(caller, batch, share, order.get());
  }
  if (status.ok()) stats_.Count(caller, batch);
  co_return status;
}

}  // namespace sketchd
