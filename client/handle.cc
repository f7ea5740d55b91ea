#include "client/handle.h"

#include <deque>
#include <memory>
#include <utility>

#include "absl/strings/cord.h"
#include "core/base/codec.h"
#include "core/base/text.h"
#include "core/sketch/common.h"
#include "proto/wire/items.h"
#include "proto/wire/limits.h"
#include "proto/wire/names.h"

namespace sketchd::client {
namespace {

constexpr char kItemsAddedKey[] = "sketchd/items-added";

// Large enough that a call's own cost vanishes, small enough to keep the
// server's threads free for others.
constexpr size_t kItemsPerCall = 32'768;
constexpr size_t kBytesPerCall = size_t{2} << 20;

// At least one part, so that even no items get the sketch checked.
absl::StatusOr<std::vector<Items>> Split(Items items) {
  std::vector<Items> parts;
  size_t first = 0;
  size_t bytes = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].size() > wire::kMaxItemBytes) {
      return wire::ItemTooLong(items[i]);
    }
    if (i - first == kItemsPerCall || bytes >= kBytesPerCall) {
      parts.push_back(items.subspan(first, i - first));
      first = i;
      bytes = 0;
    }
    bytes += items[i].size();
  }
  parts.push_back(items.subspan(first));
  return parts;
}

absl::Status WithProgress(const absl::Status& failure, uint64_t added) {
  if (added == 0) return failure;
  absl::Status status = Annotate(
      failure,
      fmt::format("after adding the first {} items", FormatCount(added)));
  status.SetPayload(kItemsAddedKey, absl::Cord(Encode(added)));
  return status;
}

// Sends the parts of one input in order, and stops at the first failure.
template <class Request, class Response>
struct Parts {
  static void SendNext(std::unique_ptr<Parts> parts) {
    Request request = std::move(parts->requests.front());
    parts->requests.pop_front();
    if constexpr (std::same_as<Request, v1::AddRequest>) {
      parts->adding = request.items().lengths_size();
    }
    Parts& self = *parts;
    self.connection.Call(
        request, self.latest, self.timeout,
        [parts = std::move(parts)](const absl::Status& status) mutable {
          OnReply(std::move(parts), status);
        });
  }

  static void OnReply(std::unique_ptr<Parts> parts,
                      const absl::Status& status) {
    if (!status.ok()) return parts->done(WithProgress(status, parts->added));
    parts->added += parts->adding;
    // Merging appends the lists, and keeps the latest of everything else.
    if (parts->joined) {
      parts->joined->MergeFrom(parts->latest);
    } else {
      parts->joined = std::move(parts->latest);
    }
    if (parts->requests.empty()) return parts->done(*std::move(parts->joined));
    SendNext(std::move(parts));
  }

  Connection& connection;
  Timeout timeout;
  std::deque<Request> requests;
  Callback<absl::StatusOr<Response>> done;

  Response latest;
  std::optional<Response> joined;
  uint64_t added = 0;
  uint64_t adding = 0;
};

// `fill(part, request)` makes the request for each part of `items`.
template <class Request, class Response>
void SendInParts(Connection& connection, Timeout timeout,
                 const std::string& name, Items items, auto fill,
                 Callback<absl::StatusOr<Response>> done) {
  if (absl::Status valid = wire::CheckName(name); !valid.ok()) {
    return done(std::move(valid));
  }
  const absl::StatusOr<std::vector<Items>> split = Split(items);
  if (!split.ok()) return done(split.status());

  using Sender = Parts<Request, Response>;
  std::unique_ptr<Sender> parts(
      new Sender{connection, timeout, {}, std::move(done)});
  for (const Items part : *split) fill(part, parts->requests.emplace_back());
  Sender::SendNext(std::move(parts));
}

}  // namespace

uint64_t ItemsAdded(const absl::Status& failure) {
  const auto payload = failure.GetPayload(kItemsAddedKey);
  return payload ? Decode<uint64_t>(std::string(*payload)).value_or(0) : 0;
}

void Handle::SendAdd(Items items, std::span<const uint64_t> weights,
                     Callback<absl::StatusOr<v1::AddResponse>> done) const {
  if (absl::Status fit = CheckWeights(weights.size(), items.size());
      !fit.ok()) {
    return done(std::move(fit));
  }
  const auto fill = [&](Items part, v1::AddRequest& request) {
    request.set_name(name_);
    wire::WriteItems(part, *request.mutable_items());
    if (weights.empty()) return;
    const auto ours =
        weights.subspan(part.begin() - items.begin(), part.size());
    request.mutable_weights()->Add(ours.begin(), ours.end());
  };
  SendInParts<v1::AddRequest>(*connection_, timeout_, name_, items, fill,
                              std::move(done));
}

void Handle::SendQuery(Items items, ItemQuestion question,
                       Callback<absl::StatusOr<v1::QueryResponse>> done) const {
  const auto fill = [&](Items part, v1::QueryRequest& request) {
    request.add_names(name_);
    wire::WriteItems(part, *(request.*question)());
  };
  SendInParts<v1::QueryRequest>(*connection_, timeout_, name_, items, fill,
                                std::move(done));
}

void Handle::SendQuery(v1::QueryRequest request,
                       Callback<absl::StatusOr<v1::QueryResponse>> done) const {
  request.add_names(name_);
  const auto fill = [&](Items /*none*/, v1::QueryRequest& only) {
    only = std::move(request);
  };
  SendInParts<v1::QueryRequest>(*connection_, timeout_, name_, {}, fill,
                                std::move(done));
}

}  // namespace sketchd::client
