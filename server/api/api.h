#ifndef SKETCHD_SERVER_API_API_H_
#define SKETCHD_SERVER_API_API_H_

#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "core/base/text.h"
#include "core/blocklist/feed_builder.h"
#include "proto/wire/items.h"
#include "server/api/allowance.h"
#include "server/api/authorize.h"
#include "server/api/call_stats.h"
#include "server/api/check_tally.h"
#include "server/store/partition.h"
#include "sketchd/v1/admin_service.pb.h"
#include "sketchd/v1/blocklist_service.pb.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd {

// Called once, on any thread, perhaps before the call returns. Must not block.
using Done = absl::AnyInvocable<void(absl::Status)>;

// Bytes on their way in, counted against the budget.
struct Transfer {
  Reservation memory;
  std::string bytes;
};

// The same for a feed on its way in.
struct FeedUpload {
  Reservation memory;
  blocklist::FeedBuilder builder;
  uint64_t entries = 0;
};

// What the server does, whatever transport a request came by: it checks the
// caller's rights and the request, admits it against the memory budget and
// routes it to the store.
//
// No call blocks: slow work moves to other threads. The arguments must live
// until `done`, and a response counts only if the status is OK. Thread-safe.
class Api {
 public:
  Api(Partition& partition, MemoryBudget& budget, const Access& access)
      : partition_(partition), access_(access), allowances_(budget) {}

  // For a call that a transport refused before it parsed the request.
  void CountUnread(const Caller& caller, const absl::Status& refusal) {
    stats_.OfUnread(caller.transport())
        .Count(Timings::Clock::now(), 0, refusal);
  }

  // So that a transport can turn a stranger away before it parses anything.
  absl::Status Authenticate(const Caller& caller) const {
    return access_.GrantsOf(caller).status();
  }

  void Call(const Caller& caller, const auto& request, auto& response,
            Done done) {
    Count(caller, request, done);
    if (Admit(caller, request, done)) Call(request, response, std::move(done));
  }
  // Leaves out the sketches that the caller may not read.
  void Call(const Caller& caller, const v1::ListRequest&, v1::ListResponse&,
            Done done);
  // Each operation is a Call of its own.
  void Call(const Caller& caller, const v1::BatchRequest&, v1::BatchResponse&,
            Done done);

  // `send` gets the bytes on a worker, and may make it wait.
  void Download(const Caller& caller, const auto& request, Consumer send,
                Done done) {
    Count(caller, request, done);
    if (!Admit(caller, request, done)) return;
    RunOnWorker([this, &request,
                 send = std::move(send)] { return Download(request, send); },
                std::move(done));
  }

  // An upload keeps a Transfer or a FeedUpload. It gives each message to
  // Receive, one at a time, and then its commit to Commit.
  Reservation NewReservation() { return Reservation(allowances_.budget()); }
  void Receive(const Caller& caller, const auto& request, auto& upload,
               Done done) {
    if (Admit(caller, request, done)) Receive(request, upload, std::move(done));
  }
  void Commit(const Caller& caller, const auto& commit, auto upload,
              auto& response, Done done) {
    Count(caller, commit, done);
    if (Admit(caller, commit, done))
      Commit(commit, std::move(upload), response, std::move(done));
  }

  // For a transport's own slow work, such as parsing a large request.
  void Post(Job job) { workers_.Post(std::move(job)); }

 private:
  // Makes `done` count the call first.
  template <class Request>
  void Count(const Caller& caller, const Request& request, Done& done) {
    size_t items = 0;
    if constexpr (requires { wire::CountOf(request); })
      items = wire::CountOf(request);
    if constexpr (requires { request.urls(); })
      items = wire::CountOf(request.urls());
    done = [&method = stats_.Of<Request>(caller.transport()), items,
            start = Timings::Clock::now(),
            done = std::move(done)](absl::Status status) mutable {
      method.Count(start, items, status);
      done(std::move(status));
    };
  }

  // Returns false after giving `done` the refusal.
  bool Admit(const Caller& caller, const auto& request, Done& done) const {
    const auto grants = access_.GrantsOf(caller);
    const absl::Status status =
        grants.ok() ? Authorize(**grants, request) : grants.status();
    if (!status.ok()) done(status);
    return status.ok();
  }

  // reads.cc
  void Call(const v1::GetRequest&, v1::GetResponse&, Done done);
  void Call(const v1::QueryRequest&, v1::QueryResponse&, Done done);
  // status.cc
  void Call(const v1::GetStatusRequest&, v1::GetStatusResponse&, Done done);

  // edits.cc
  void Call(const v1::AddRequest&, v1::AddResponse&, Done done);
  void Call(const v1::RemoveRequest&, v1::RemoveResponse&, Done done);

  // writes.cc
  void Call(const v1::CreateRequest&, v1::CreateResponse&, Done done);
  void Call(const v1::UpdateRequest&, v1::UpdateResponse&, Done done);
  void Call(const v1::RenameRequest&, v1::RenameResponse&, Done done);
  void Call(const v1::DeleteRequest&, v1::DeleteResponse&, Done done);
  void Call(const v1::SnapshotRequest&, v1::SnapshotResponse&, Done done);

  // merges.cc
  void Call(const v1::MergeRequest&, v1::MergeResponse&, Done done);

  // transfers.cc
  absl::Status Download(const v1::ExportRequest&, const Consumer& send);
  absl::Status Download(const v1::BackupRequest&, const Consumer& send);
  void Receive(const v1::ImportRequest&, Transfer& upload, Done done);
  void Commit(const v1::ImportCommit&, Transfer upload, v1::ImportResponse&,
              Done done);

  // blocklist_reads.cc
  void Call(const v1::CheckRequest&, v1::CheckResponse&, Done done);
  void Call(const v1::ListSourcesRequest&, v1::ListSourcesResponse&, Done done);
  void Call(const v1::ListRulesRequest&, v1::ListRulesResponse&, Done done);
  absl::Status Download(const v1::PullRequest&, const Consumer& send);

  // blocklist_writes.cc
  void Receive(const v1::LoadRequest&, FeedUpload& upload, Done done);
  void Commit(const v1::LoadCommit&, FeedUpload upload, v1::LoadResponse&,
              Done done);
  void Call(const v1::RollBackRequest&, v1::RollBackResponse&, Done done);
  void Call(const v1::DropSourceRequest&, v1::DropSourceResponse&, Done done);
  void Call(const v1::EditRulesRequest&, v1::EditRulesResponse&, Done done);

  friend class BatchRunner;

  using Work = absl::AnyInvocable<absl::Status()>;
  // Checks and admits a write. What its action points to must outlive Write.
  using Preparer = absl::FunctionRef<absl::StatusOr<Action>(Allowance&)>;
  // Fills the response, for a write that leaves a sketch.
  using Responder = absl::AnyInvocable<void(const Result&)>;

  // submission.cc: the part that all writes share. `id` may be null.
  void Write(const std::string& name, const v1::RequestId* id, Done done,
             Preparer prepare, Responder respond);
  void Write(const auto& request, Done done, Preparer prepare,
             Responder respond = nullptr) {
    Write(request.name(), RequestIdOf(request), std::move(done), prepare,
          std::move(respond));
  }
  static const v1::RequestId* RequestIdOf(const auto& request) {
    return request.has_request_id() ? &request.request_id() : nullptr;
  }

  // Both call `done(work())`. Work that reads one object, or none, runs at
  // once, unless that is busy; then it waits without taking up a thread.
  void RunOnWorker(Work work, Done done);
  void RunReading(const ObjectPtr& object, Work work, Done done);

  Partition& partition_;
  const Access& access_;
  Allowances allowances_;
  const Instant started_ = partition_.Now();
  CallStats stats_;
  CheckTally checks_{[this](const std::string& name) {
    return partition_.Find(name) != nullptr;
  }};
  // Not the store's, so that a job here may wait for one there.
  WorkerPool workers_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_API_API_H_
