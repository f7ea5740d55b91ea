#ifndef SKETCHD_SERVER_SERVICE_BATCH_H_
#define SKETCHD_SERVER_SERVICE_BATCH_H_

#include <forward_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/wire/items.h"
#include "server/store/command.h"
#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd {

// It points into the request.
std::optional<RequestId> RequestIdIn(const auto& request) {
  if (!request.has_request_id()) return std::nullopt;
  const v1::RequestId& id = request.request_id();
  return RequestId{id.client(), id.sequence(), id.confirmed(), id.index()};
}

// One request in a batch. The frequent ones are plain: views into the door's
// buffer, and places in the batch's columns.
struct Operation {
  enum Verb : uint8_t { kAdd, kRemove, kContains, kCount, kTally, kMessage };
  struct Cells {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  bool is_edit() const { return verb == kAdd || verb == kRemove; }
  bool is_read() const {
    return method == v1::Operation::kQuery || method == v1::Operation::kGet;
  }
  // Makes it the operation that the message states.
  void TakeMessage(std::unique_ptr<v1::Operation> taken);

  size_t item_count() const {
    return items.count + values.count +
           (message ? message->add().documents_size() : 0);
  }

  v1::Operation::RequestCase method = v1::Operation::REQUEST_NOT_SET;
  Verb verb = kMessage;
  wire::ItemsView::Form form = wire::ItemsView::kNone;
  EditOptions options;
  bool allow_stale = false;
  bool peek = false;
  bool is_wide = false;  // A query about anything but one named sketch.
  std::string_view name;
  std::string_view kind;
  Cells items;  // Or hashes.
  Cells values;
  Cells weights;
  // An edit's rare fields, still encoded.
  std::optional<std::string_view> create;
  std::optional<std::string_view> expiry;
  std::optional<std::string_view> time;
  std::optional<RequestId> request;  // Its own.

  absl::Status malformed;  // What is wrong with its items.
  std::optional<std::string_view>
      bytes;  // The request, if it came in protobuf's bytes.
  std::shared_ptr<const v1::Operation>
      message;  // For kMessage, and for documents.
};

// What comes of an operation. The rest counts only if the status is OK.
struct Answer {
  // The slices of a window that a query covered.
  struct Covered {
    Instant start;
    Instant end;
    uint64_t items_added = 0;
  };

  absl::Status status;
  Flags flags;  // Whether each item is new, was found, is present or leads.
  double error = 0;
  bool created = false;
  bool is_late = false;
  Report report;  // Also for the counts that a query asks for.
  uint64_t max_overcount = 0;
  uint64_t total_weight = 0;
  double confidence = 0;
  std::optional<Covered> covered;
  std::unique_ptr<v1::OperationResult> message;  // If the operation is one.
};

// Neighbouring operations that differ only in their items, which lie end to end
// in the columns. The service treats them as one.
using Run = std::span<const Operation>;

// The longest run at the start of some operations.
Run FirstRun(std::span<const Operation> rest);

// What a door gives the service, which then fills in the answers. A unary call
// is a batch of one.
struct Batch {
  size_t IndexOf(const Operation& operation) const {
    return &operation - operations.data();
  }
  wire::Addition ItemsOf(Run run) const;
  // What the batch's own request id comes to for that operation.
  std::optional<RequestId> SharedIdAt(const Operation& operation) const;

  // How long its lists are, so that what is added next can be taken back.
  struct Mark {
    size_t operations, items, values, weights;
  };
  Mark mark() const {
    return {operations.size(), items.size(), values.size(), weights.size()};
  }
  void GoBackTo(const Mark& mark);
  // Adds the other's operations, which still point where they did.
  void Append(const Batch& other);
  // The room that its lists have.
  size_t bytes() const;
  // Empties it, and keeps that room.
  void Clear();

  Answer& AnswerTo(const Operation& operation) {
    return answers[IndexOf(operation)];
  }
  std::span<Answer> AnswersTo(Run run) {
    return {&AnswerTo(run[0]), run.size()};
  }
  v1::OperationResult& NewResultFor(const Operation& operation);
  // Returns whether the status is an error.
  bool FailIf(const absl::Status& status, Run run) {
    if (status.ok()) return false;
    for (Answer& answer : AnswersTo(run)) answer.status = status;
    return true;
  }

  uint64_t tag = 0;
  bool is_atomic = false;
  std::optional<RequestId> request;
  std::vector<Operation> operations;
  std::vector<Answer> answers;

  std::vector<std::string_view> items;
  Hashes hashes;
  SmallVector<double> values;
  Weights weights;
  std::forward_list<std::string> kept;  // Whatever else the views point into.
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_BATCH_H_
