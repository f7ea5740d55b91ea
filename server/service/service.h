#ifndef SKETCHD_SERVER_SERVICE_SERVICE_H_
#define SKETCHD_SERVER_SERVICE_SERVICE_H_

#include <functional>

#include "proto/wire/items.h"
#include "server/service/authorize.h"
#include "server/service/batch_codec.h"
#include "server/service/batch_order.h"
#include "server/service/call_stats.h"
#include "server/service/combiner.h"
#include "server/service/publisher.h"
#include "server/service/router.h"

namespace sketchd {

// What the server does, whatever transport a request came by: it counts the
// call, checks the caller's rights and routes it to its partition, or to all of
// them.
//
// No call blocks: slow work moves to other threads. The arguments must live
// until the Task ends, and a response counts only if its status is OK.
// Thread-safe.
class Service {
 public:
  // A single server has one partition and no peers.
  Service(MemoryBudget& budget, const Access& access, const ServerClock& clock,
          uint32_t partitions = 1, Peers* peers = nullptr)
      : access_(access),
        clock_(clock),
        budget_(budget),
        router_(partitions, peers) {}

  // A single server calls Hold before any other method. Release waits for the
  // calls under way.
  void Hold(uint32_t number, Partition& partition) {
    router_.Hold(number, {partition, budget_, workers_});
  }
  void Release(uint32_t number) { router_.Release(number); }

  // For a call that a door refused before it parsed the request.
  void CountUnread(const Caller& caller, const absl::Status& refusal) {
    stats_.Of(CallStats::kUnread, caller.transport())
        .Count(Timings::Clock::now(), 1, 0, refusal);
  }

  // So that a door can turn a stranger away before it parses anything.
  absl::Status Authenticate(const Caller& caller) const {
    return access_.GrantsOf(caller).status();
  }

  // For a door's command that must be refused whole or not at all.
  absl::Status CheckRightsOver(const Caller& caller,
                               std::span<const Operation> operations) const {
    SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
    for (const Operation& operation : operations)
      SKETCHD_RETURN_IF_ERROR(Authorize(*grants, operation));
    return absl::OkStatus();
  }
  // For a door's command that goes through every sketch.
  absl::Status CheckAdminOfAll(const Caller& caller) const {
    SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
    return grants->Check(Right::kAdmin, "");
  }

  Publisher& publisher() { return publisher_; }
  // Safe Browsing's two calls, in service.cc. The first gives a HashList
  // message for each name, and may take a moment to prepare one.
  absl::StatusOr<std::vector<safe_browsing::SharedBytes>> GetHashLists(
      const Caller& caller, std::span<const std::string> names,
      std::span<const std::string> versions);
  absl::StatusOr<std::string> SearchHashes(
      const Caller& caller, std::span<const safe_browsing::Prefix> prefixes);

  Instant Now() const { return clock_.Now(); }

  // Fills in the batch's answers, after the batches that had this `order`
  // before, if there is one. `share` grows by the answers that wait for the
  // rest. It is in batch_run.cc.
  Task Call(Caller caller, Batch& batch, Lease& share,
            std::shared_ptr<BatchOrder> order = nullptr);
  std::shared_ptr<BatchOrder> NewOrder() {
    return std::make_shared<BatchOrder>(workers_);
  }

  // For any other unary call.
  template <std::derived_from<google::protobuf::Message> Request>
  Task Call(Caller caller, const Request& request, auto& response) {
    return Counted(caller, request, [&](const Caller& known) {
      return Serve(known, request, response);
    });
  }

  // `send` gets the bytes on a worker, and may make it wait.
  Task Download(Caller caller, const auto& request, Consumer send) {
    return Counted(caller, request,
                   [&, send = std::move(send)](const Caller& known) {
                     return SendAll(known, request, send);
                   });
  }

  // An upload keeps a Transfer or a FeedUpload. It gives each message to
  // Receive, one at a time, and then its commit to Commit.
  Lease NewLease() { return Lease(budget_); }
  Task Receive(Caller caller, const auto& request, auto& upload) {
    SKETCHD_CO_RETURN_IF_ERROR(CheckRights(caller, request));
    co_await OnWorker(workers_);
    co_return Append(request, upload);
  }
  Task Commit(Caller caller, const auto& commit, auto& upload, auto& response) {
    return Counted(caller.ArrivingNow(), commit, [&](const Caller& known) {
      return Complete(known, commit, std::move(upload), response);
    });
  }

  // For a door's own slow work, such as parsing a large request.
  WorkerPool& workers() { return workers_; }

 private:
  friend class BatchRun;
  friend class ClusterFinder;

  absl::Status CheckRights(const Caller& caller, const auto& request) const {
    SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
    return Authorize(*grants, request);
  }

  // batch_run.cc
  Task Walk(const Caller& caller, Batch& batch, Lease& share,
            BatchOrder* order);

  // Awaits `serve(caller)` if the caller may make the request, and counts it.
  template <class Request>
  Task Counted(Caller caller, const Request& request, auto serve) {
    const auto start = Timings::Clock::now();
    absl::Status status = CheckRights(caller, request);
    if (status.ok()) status = co_await serve(caller);
    size_t items = 0;
    if constexpr (requires { request.urls(); })
      items = wire::CountOf(request.urls());
    stats_.Of<Request>(caller.transport()).Count(start, 1, items, status);
    co_return status;
  }

  // For a call that goes to other servers unless it came from one.
  WorkerPool& PoolFor(const Caller& caller) {
    return caller.is_forwarded() ? workers_ : callers_of_peers_;
  }

  static bool AllowsStale(const auto& request) {
    if constexpr (requires { request.allow_stale(); })
      return request.allow_stale();
    return false;
  }

  // For a call on one sketch.
  Task Serve(const Caller& caller, const auto& request, auto& response) {
    return ServeAtHolder(caller, request, response);
  }
  Task ServeAtHolder(const Caller& caller, const auto& request,
                     auto& response) {
    const uint32_t partition = router_.PartitionOf(request.name());
    const Router::Holder holder = router_.HolderOf(partition);
    if (!holder)
      co_return co_await router_.Forward(partition, caller, request, response);
    if (!AllowsStale(request))
      SKETCHD_CO_RETURN_IF_ERROR(
          co_await holder->CatchUp(caller.arrived(), request.name()));
    co_return co_await holder->Call(request, response);
  }

  Task Complete(const Caller& caller, const auto& commit, auto upload,
                auto& response) {
    const uint32_t partition = router_.PartitionOf(commit.name());
    if (const Router::Holder holder = router_.HolderOf(partition)) {
      SKETCHD_CO_RETURN_IF_ERROR(
          co_await holder->CatchUp(caller.arrived(), commit.name()));
      co_return co_await holder->Commit(commit, std::move(upload), response);
    }
    if (caller.is_forwarded()) co_return Router::NotHeld(partition);
    co_await OnWorker(callers_of_peers_);
    co_return router_.peers()->Upload({partition, caller}, upload, commit,
                                      response);
  }

  Task SendAll(const Caller& caller, const auto& request,
               const Consumer& send) {
    co_await OnWorker(PoolFor(caller));
    co_return Fetch(caller, request, send);
  }

  // These two block.
  absl::Status Fetch(const Caller& caller, const auto& request,
                     const Consumer& send) {
    const uint32_t partition = router_.PartitionOf(request.name());
    const Router::Holder holder = router_.HolderOf(partition);
    if (!holder) return FetchFromPeer(partition, caller, request, send);
    if (!AllowsStale(request))
      SKETCHD_RETURN_IF_ERROR(
          WaitFor(holder->CatchUp(caller.arrived(), request.name())));
    return holder->Download(request, send);
  }
  absl::Status FetchFromPeer(uint32_t partition, const Caller& caller,
                             const auto& request, const Consumer& send) {
    if (caller.is_forwarded()) return Router::NotHeld(partition);
    return router_.peers()->Download({partition, caller}, request, send);
  }

  // service.cc
  absl::Status Fetch(const Caller&, const v1::BackupRequest&,
                     const Consumer& send);
  static absl::Status Append(const v1::ImportRequest&, Transfer& upload);
  absl::Status Append(const v1::LoadRequest&, FeedUpload& upload) const;
  Task Serve(const Caller&, const v1::ListSourcesRequest&,
             v1::ListSourcesResponse&);
  // lists.cc: the calls that go to every partition.
  Task Serve(const Caller&, const v1::ListRequest&, v1::ListResponse&);
  Task Serve(const Caller&, const v1::SnapshotRequest&, v1::SnapshotResponse&);
  absl::StatusOr<v1::ListResponse> List(const Caller&, const v1::ListRequest&);
  // status.cc
  Task Serve(const Caller&, const v1::GetStatusRequest&,
             v1::GetStatusResponse&);
  Task Serve(const Caller&, const v1::LocateRequest&, v1::LocateResponse&);

  const Access& access_;
  const ServerClock& clock_;
  MemoryBudget& budget_;
  const Instant started_ = clock_.Now();
  CallStats stats_;
  // For sketches from other servers.
  const Resources fetched_{budget_, workers_};
  Router router_;
  Publisher publisher_{router_, budget_};
  Lease no_share_{budget_};  // Only reads add to one.
  Combiner combiner_{[this](const Caller& caller, Batch& edits) {
    return Walk(caller, edits, no_share_, nullptr);
  }};
  // Jobs that call other servers have their own pool. With one pool, two busy
  // servers could each wait for the other forever. The pools come last, so that
  // they end first.
  WorkerPool workers_;
  WorkerPool callers_of_peers_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_SERVICE_H_
