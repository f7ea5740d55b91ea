#include "client/handle.h"

#include <algorithm>
#include <format>
#include <memory>
#include <utility>

#include "absl/strings/cord.h"
#include "core/base/codec.h"
#include "core/base/text.h"
#include "proto/wire/items.h"
#include "proto/wire/time.h"

namespace sketchd::client {
namespace {

constexpr char kItemsAddedKey[] = "sketchd/items-added";

absl::Status WithProgress(const absl::Status& failure, std::string_view verb,
                          uint64_t added) {
  if (added == 0) return failure;
  absl::Status status = Annotate(
      failure,
      std::format("after {} the first {} items", verb, FormatCount(added)));
  status.SetPayload(kItemsAddedKey,
                    absl::Cord(absl::string_view(Encode(added))));
  return status;
}

// The calls that one input was split into.
struct Parts {
  Connection& connection;
  Timeout timeout;
  size_t items_each;
  Callback<Handle::Reply> done;
  std::vector<v1::Operation> operations;
  size_t finished = 0;
  v1::OperationResult joined;
};

void SendNext(std::unique_ptr<Parts> parts);

void OnReply(std::unique_ptr<Parts> parts, Handle::Reply reply) {
  if (reply.ok() && reply->add().late() + reply->remove().late() > 0) {
    reply = OutOfRange("too late: the time has left the window");
  }
  if (!reply.ok()) {
    const size_t calls = parts->joined.has_query() ? 0 : parts->finished;
    return parts->done(WithProgress(
        reply.status(), parts->joined.has_add() ? "adding" : "removing",
        calls * parts->items_each));
  }
  // Merging appends the lists, and keeps the latest of everything else.
  if (parts->finished++ == 0) {
    parts->joined = *std::move(reply);
  } else {
    parts->joined.MergeFrom(*reply);
  }
  if (parts->finished < parts->operations.size()) {
    return SendNext(std::move(parts));
  }
  parts->done(std::move(parts->joined));
}

// Sends them in order, and stops at the first failure.
void SendNext(std::unique_ptr<Parts> parts) {
  Parts& rest = *parts;
  rest.connection.Send(std::move(rest.operations[rest.finished]), rest.timeout,
                       [parts = std::move(parts)](Handle::Reply reply) mutable {
                         OnReply(std::move(parts), std::move(reply));
                       });
}

}  // namespace

uint64_t ItemsAdded(const absl::Status& failure) {
  const auto payload = failure.GetPayload(kItemsAddedKey);
  return payload ? Decode<uint64_t>(std::string(*payload)).value_or(0) : 0;
}

void Handle::WriteItems(Items items, v1::Items& message) const {
  if (selection_) return wire::WritePacked(items, message);
  VisitKind(spec_.kind, [&]<class S>(const auto& spec) {
    if constexpr (std::constructible_from<typename S::Input, Hashes>) {
      wire::WriteHashes(items, spec.ignore_case, message);
    } else {
      wire::WritePacked(items, message);
    }
  });
}

void Handle::AddressWrite(auto& request) const {
  request.set_name(name_);
  request.set_kind(std::string(KindName(spec_)));
  if (event_time_) *request.mutable_time() = wire::WriteInstant(*event_time_);
}

void Handle::AddressQuery(v1::QueryRequest& request) const {
  if (selection_) {
    request.mutable_names()->Add(selection_->names.begin(),
                                 selection_->names.end());
    request.set_prefix(selection_->prefix);
    request.set_skip_missing(selection_->if_missing == IfMissing::kSkip);
  } else {
    request.add_names(name_);
  }
  if (span_.last || span_.from || span_.to)
    *request.mutable_span() = wire::WriteSpan(span_);
  request.set_by_slice(by_slice_);
  if (grouping_)
    grouping_->part ? request.set_group_by(*grouping_->part)
                    : request.set_each(true);
  request.set_allow_stale(allow_stale_);
}

// There is always one call, so that even no items get the sketch checked.
void Handle::SendInParts(size_t items, auto fill, Callback<Reply> done) const {
  // Only a write with a time of its own can be late.
  if (items <= items_per_call_ && !event_time_) {
    v1::Operation operation;
    fill(0, items, operation);
    return connection_->Send(std::move(operation), timeout_, std::move(done));
  }
  std::unique_ptr<Parts> parts(
      new Parts{*connection_, timeout_, items_per_call_, std::move(done)});
  for (size_t first = 0; first == 0 || first < items; first += items_per_call_)
    fill(first, std::min(items_per_call_, items - first),
         parts->operations.emplace_back());
  SendNext(std::move(parts));
}

void Handle::SendAddInParts(size_t total, std::span<const uint64_t> weights,
                            auto write, Callback<Reply> done) const {
  if (const auto sum = TotalWeight(weights, total); !sum.ok()) {
    return done(sum.status());
  }
  const auto fill = [&](size_t first, size_t count, v1::Operation& operation) {
    v1::AddRequest& request = *operation.mutable_add();
    AddressWrite(request);
    write(first, count, request);
    if (weights.empty()) return;
    request.mutable_weights()->Add(&weights[first], &weights[first] + count);
  };
  SendInParts(total, fill, std::move(done));
}

void Handle::SendAdd(Items items, std::span<const uint64_t> weights,
                     Callback<Reply> done, EditOptions options) const {
  const auto write = [&](size_t first, size_t count, v1::AddRequest& request) {
    WriteItems(items.subspan(first, count), *request.mutable_items());
    request.set_report(options.report);
    request.set_if_absent(options.if_absent);
  };
  SendAddInParts(items.size(), weights, write, std::move(done));
}

void Handle::SendAdd(std::span<const double> values,
                     std::span<const uint64_t> weights,
                     Callback<Reply> done) const {
  const auto write = [&](size_t first, size_t count, v1::AddRequest& request) {
    const auto part = values.subspan(first, count);
    request.mutable_values()->Add(part.begin(), part.end());
  };
  SendAddInParts(values.size(), weights, write, std::move(done));
}

void Handle::SendAdd(std::vector<v1::Document> documents,
                     Callback<Reply> done) const {
  const auto write = [&](size_t first, size_t count, v1::AddRequest& request) {
    for (v1::Document& document : std::span(documents).subspan(first, count)) {
      *request.add_documents() = std::move(document);
    }
  };
  SendAddInParts(documents.size(), {}, write, std::move(done));
}

void Handle::SendRemove(Items items, Callback<Reply> done) const {
  const auto fill = [&](size_t first, size_t count, v1::Operation& operation) {
    AddressWrite(*operation.mutable_remove());
    WriteItems(items.subspan(first, count),
               *operation.mutable_remove()->mutable_items());
  };
  SendInParts(items.size(), fill, std::move(done));
}

void Handle::SendQuery(Items items, ItemQuestion question,
                       Callback<Reply> done) const {
  if ((by_slice_ || grouping_) && items.size() > kItemsPerCall) {
    return done(
        InvalidArgument("a query by slice or by group takes at most {} items",
                        FormatCount(kItemsPerCall)));
  }
  const auto fill = [&](size_t first, size_t count, v1::Operation& operation) {
    v1::QueryRequest& request = *operation.mutable_query();
    AddressQuery(request);
    WriteItems(items.subspan(first, count), *(request.*question)());
  };
  SendInParts(items.size(), fill, std::move(done));
}

void Handle::SendQuery(v1::QueryRequest request, Callback<Reply> done) const {
  AddressQuery(request);
  v1::Operation operation;
  *operation.mutable_query() = std::move(request);
  connection_->Send(std::move(operation), timeout_, std::move(done));
}

}  // namespace sketchd::client
