#include "client/multiplexer.h"

#include <utility>

#include "core/sketch/top_k.h"
#include "proto/wire/grpc_bytes.h"
#include "proto/wire/items.h"
#include "proto/wire/limits.h"

namespace sketchd::client {
namespace {

// A busy lane goes in about this many messages. With fewer, client and server
// would take turns instead of working at the same time, and each more has its
// cost.
constexpr size_t kMessagesUnderWay = 3;
// Up to the first size, a message costs more than what is in it.
constexpr size_t kSmallBatchBytes = 16'000;
constexpr size_t kLargeBatchBytes = 200'000;

std::string LaneOf(const v1::Operation& operation) {
  if (operation.has_add()) return operation.add().name();
  if (operation.has_remove()) return operation.remove().name();
  // No name has a line break.
  std::string lane = "\n" + operation.query().prefix();
  for (const std::string& name : operation.query().names())
    lane.append("\n").append(name);
  return lane;
}

// The server limits the answers to a batch, so such a one ends it.
bool MayHaveALongAnswer(const v1::Operation& operation) {
  const v1::QueryRequest& query = operation.query();
  return query.by_slice() || query.has_top() || query.has_similar() ||
         query.has_clusters() ||
         (operation.add().report() &&
          operation.add().kind() == sketchd::TopK::kName);
}

size_t ItemsIn(const v1::Operation& operation) {
  return wire::CountOf(operation.add()) + wire::CountOf(operation.remove()) +
         wire::CountOf(operation.query());
}

bool HasEachAnswer(const v1::QueryResponse& response, size_t items) {
  if (!response.slices().empty())
    return std::ranges::all_of(response.slices(), [&](const auto& slice) {
      return HasEachAnswer(slice, items);
    });
  const auto& matches = response.check().matches();
  return std::cmp_equal(response.contains().present_size() +
                            response.count().estimates_size() +
                            response.check().verdicts_size(),
                        items) &&
         std::ranges::all_of(matches, [&](const v1::RuleMatch& match) {
           return match.index() < items;
         });
}

bool HasEachAnswer(const v1::QueryRequest& request,
                   const v1::QueryResponse& response, size_t items) {
  if (!request.each() && request.group_by() == 0)
    return HasEachAnswer(response, items);
  // A server that knows nothing of groups answers for the union.
  return response.answer_case() == v1::QueryResponse::ANSWER_NOT_SET &&
         response.slices().empty() &&
         std::ranges::all_of(response.groups(), [&](const auto& group) {
           return HasEachAnswer(group, items);
         });
}

// The rest of the client relies on what this checks.
absl::Status StatusOf(const v1::Operation& operation, size_t items,
                      const v1::OperationResult& result) {
  if (result.failure().code() != 0)
    return {static_cast<absl::StatusCode>(result.failure().code()),
            result.failure().message()};
  const size_t flags = result.add().is_new_size() + result.add().counts_size() +
                       result.remove().found_size();
  const bool fits =
      operation.has_query()
          ? result.has_query() &&
                HasEachAnswer(operation.query(), result.query(), items)
          : result.has_add() == operation.has_add() &&
                result.has_remove() == operation.has_remove() &&
                (flags == 0 || flags == items);
  return fits ? absl::OkStatus()
              : Unknown(
                    "the server's reply lacks answers, or is for another "
                    "request");
}

}  // namespace

void Multiplexer::Send(Exchange& exchange, Time deadline,
                       Callback<absl::Status> done) {
  std::string key = LaneOf(exchange.operation);
  constexpr size_t kIdBytes = 48;
  const size_t bytes = exchange.operation.ByteSizeLong() + kIdBytes;
  const size_t items = ItemsIn(exchange.operation);
  Lock lock(mutex_);
  const auto lane = lanes_.try_emplace(std::move(key)).first;
  lane->second.waiting.push_back(
      {&exchange, bytes, items, deadline, std::move(done)});
  lane->second.waiting_bytes += bytes;
  Review(lane);
  WatchDeadline(deadline);
  if (!stream_) Open();
  Flush(std::move(lock));
}

void Multiplexer::Close() {
  Lock lock(mutex_);
  alarm_.reset();
  if (stream_) stream_->context.TryCancel();
  stream_ended_.wait(lock, [&] { return !stream_; });
}

void Multiplexer::Open() {
  stream_ = std::make_shared<Stream>();
  stream_->call =
      stub_.PrepareCall(&stream_->context,
                        "/sketchd.v1.SketchService/BatchStream", loop_.queue());
  stream_->call->StartCall(OnWritten(stream_));
  Read(stream_);
}

size_t Multiplexer::Lane::share() const {
  return std::min((bytes + waiting_bytes) / kMessagesUnderWay,
                  kLargeBatchBytes);
}

bool Multiplexer::Lane::may_send() const {
  return (batches < kMessagesUnderWay - 1 || waiting_bytes >= share()) &&
         batches < wire::kMaxBatchesAhead / 8 &&
         bytes < wire::kMaxBytesAhead / 8;
}

void Multiplexer::Review(Lanes::iterator place) {
  Lane& lane = place->second;
  if (lane.is_ready) return;
  if (lane.waiting.empty()) {
    if (lane.batches == 0) lanes_.erase(place);
  } else if (lane.may_send()) {
    lane.is_ready = true;
    ready_.push_back(place);
  }
}

void Multiplexer::Flush(Lock lock) {
  if (!stream_ || stream_->writing || delivering_ || ready_.empty()) return;
  const StreamPtr stream = stream_;
  stream->writing = true;
  const grpc::ByteBuffer batch = TakeBatch();
  lock.unlock();
  stream->call->Write(batch, OnWritten(stream));
}

grpc::ByteBuffer Multiplexer::TakeBatch() {
  v1::BatchRequest request;
  request.set_tag(++last_tag_);
  auto& operations = *request.mutable_operations();
  Batch& sent = sent_[last_tag_] = {ready_.front()};
  ready_.pop_front();
  Lane& lane = sent.lane->second;
  std::shared_ptr<const v1::RequestId> id;
  const size_t enough = std::max(lane.share(), kSmallBatchBytes);
  while (!lane.waiting.empty() && sent.bytes < enough &&
         sent.entries.size() < wire::kMaxOperations) {
    Exchange& exchange = *lane.waiting.front().exchange;
    v1::Operation& operation = exchange.operation;
    const size_t bytes = lane.waiting.front().bytes;
    if (sent.bytes > 0 && sent.bytes + bytes > wire::kMaxMessageBytes / 2)
      break;
    sent.bytes += bytes;
    if (!operation.has_query()) Stamp(exchange, request, id);
    operations.UnsafeArenaAddAllocated(&operation);  // Lent, to save a copy.
    sent.entries.splice(sent.entries.end(), lane.waiting, lane.waiting.begin());
    if (MayHaveALongAnswer(operation)) break;
  }
  ++lane.batches;
  lane.bytes += sent.bytes;
  lane.waiting_bytes -= sent.bytes;
  lane.is_ready = false;
  Review(sent.lane);

  grpc::ByteBuffer batch = wire::Serialize(request);
  operations.UnsafeArenaExtractSubrange(0, operations.size(), nullptr);
  return batch;
}

void Multiplexer::Stamp(Exchange& write, v1::BatchRequest& request,
                        std::shared_ptr<const v1::RequestId>& batch_id) {
  if (write.id) {
    v1::Operation& retry = write.operation;
    v1::RequestId& id = retry.has_add()
                            ? *retry.mutable_add()->mutable_request_id()
                            : *retry.mutable_remove()->mutable_request_id();
    (id = *write.id).set_index(write.index);
    return;
  }
  if (!batch_id) {
    ids_.Fill(*request.mutable_request_id());
    batch_id.reset(new v1::RequestId(request.request_id()),
                   [&ids = ids_](const v1::RequestId* id) {
                     ids.Retire(id->sequence());
                     delete id;
                   });
  }
  write.id = batch_id;
  write.index = request.operations_size();
}

// After a failed write the read fails too, and that ends the stream.
void* Multiplexer::OnWritten(const StreamPtr& stream) {
  return EventLoop::Tag([this, stream](bool ok) {
    Lock lock(mutex_);
    stream->writing = !ok;
    Flush(std::move(lock));
  });
}

void Multiplexer::Read(const StreamPtr& stream) {
  stream->call->Read(&stream->incoming, EventLoop::Tag([this, stream](bool ok) {
    v1::BatchResponse response;
    if (ok && wire::Parse(stream->incoming, response).ok()) {
      Deliver(response);
      return Read(stream);
    }
    if (ok) stream->context.TryCancel();
    stream->call->Finish(&stream->status, EventLoop::Tag([this, stream](bool) {
      FailAll(stream->status.ok() ? Unavailable("the server ended the stream")
                                  : wire::FromGrpc(stream->status));
    }));
  }));
}

// Holds writes back meanwhile, so that calls made by the callbacks go together.
void Multiplexer::Deliver(v1::BatchResponse& response) {
  Lock lock(mutex_);
  auto node = sent_.extract(response.tag());
  if (!node) return;
  Batch& batch = node.mapped();
  delivering_ = true;
  lock.unlock();
  // With another number of results, none can be matched to its operation.
  auto& results = *response.mutable_results();
  const bool is_whole = std::cmp_equal(results.size(), batch.entries.size());
  int next = 0;
  for (Entry& entry : batch.entries) {
    const int place = next++;
    if (!entry.done) continue;
    Exchange& exchange = *entry.exchange;
    exchange.result =
        is_whole ? std::move(results[place]) : v1::OperationResult();
    entry.done(StatusOf(exchange.operation, entry.items, exchange.result));
  }
  lock.lock();
  delivering_ = false;
  --batch.lane->second.batches;
  batch.lane->second.bytes -= batch.bytes;
  Review(batch.lane);
  Flush(std::move(lock));
}

void Multiplexer::ForEachEntry(auto visit) {
  for (auto& [key, lane] : lanes_) std::ranges::for_each(lane.waiting, visit);
  for (auto& [tag, batch] : sent_) {
    for (Entry& entry : batch.entries) {
      if (entry.done) visit(entry);
    }
  }
}

void Multiplexer::FailAll(const absl::Status& status) {
  std::vector<Callback<absl::Status>> failed;
  {
    const Lock lock(mutex_);
    ForEachEntry(
        [&](Entry& entry) { failed.push_back(std::move(entry.done)); });
    ready_.clear();
    lanes_.clear();
    sent_.clear();
    stream_.reset();
    stream_ended_.notify_all();
  }
  for (auto& done : failed) done(status);
}

// One alarm serves all, set for the earliest deadline. It is not moved when
// that operation ends, so most operations never touch it.
void Multiplexer::WatchDeadline(Time deadline) {
  if (deadline >= alarm_time_) return;
  alarm_time_ = deadline;
  alarm_ = std::make_unique<grpc::Alarm>();
  alarm_->Set(loop_.queue(), deadline, EventLoop::Tag([this](bool rang) {
                if (rang) ExpireOverdue();
              }));
}

void Multiplexer::ExpireOverdue() {
  std::vector<Callback<absl::Status>> overdue;
  {
    const Lock lock(mutex_);
    const Time now = Now();
    Time next = alarm_time_ = Time::max();
    ForEachEntry([&](Entry& entry) {
      if (entry.deadline <= now) {
        overdue.push_back(std::exchange(entry.done, nullptr));
      } else {
        next = std::min(next, entry.deadline);
      }
    });
    ready_.clear();
    for (auto lane = lanes_.begin(); lane != lanes_.end();) {
      lane->second.waiting.remove_if([&](const Entry& entry) {
        if (!entry.done) lane->second.waiting_bytes -= entry.bytes;
        return !entry.done;
      });
      lane->second.is_ready = false;
      Review(lane++);
    }
    WatchDeadline(next);
  }
  for (auto& done : overdue)
    done(absl::DeadlineExceededError("Deadline Exceeded"));
}

}  // namespace sketchd::client
