#include "server/service/call_stats.h"

#include <numeric>
#include <ranges>
#include <vector>

#include "sketchd/v1/blocklist_service.pb.h"

namespace sketchd {
namespace {

const std::vector<std::string>& MethodNames() {
  static const auto& names = *new auto([] {
    std::vector<std::string> all;
    for (const auto* request :
         {v1::AddRequest::descriptor(), v1::CheckRequest::descriptor(),
          v1::BackupRequest::descriptor()}) {
      const auto& service = *request->file()->service(0);
      for (int i = 0; i < service.method_count(); ++i)
        all.push_back(service.method(i)->name());
    }
    all.insert(all.end(), {"GetHashLists", "SearchHashes", "Unread"});
    return all;
  }());
  return names;
}

}  // namespace

CallStats::CallStats() : methods_(MethodNames().size()) {}

size_t CallStats::IndexOf(const std::string& message_name) {
  return std::ranges::find_if(MethodNames(),
                              [&](const std::string& name) {
                                return message_name == name + "Request" ||
                                       message_name == name + "Commit";
                              }) -
         MethodNames().begin();
}

void CallStats::Count(const Caller& caller, const Batch& batch) {
  static const auto indexes = [] {
    std::array<size_t, v1::Operation::kUpdate + 1> all{MethodNames().size() -
                                                       1};
    for (int i = 1; i < std::ssize(all); ++i) {
      all[i] = IndexOf(v1::Operation::descriptor()
                           ->FindFieldByNumber(i)
                           ->message_type()
                           ->name());
    }
    return all;
  }();
  const auto method_of = [&](size_t method) -> Method& {
    return methods_[indexes[method]][static_cast<size_t>(caller.transport())];
  };
  std::array<size_t, indexes.size()> calls{};
  std::array<size_t, indexes.size()> items{};
  for (const auto& [operation, answer] :
       std::views::zip(batch.operations, batch.answers)) {
    if (!answer.status.ok()) {
      method_of(operation.method).Count(caller.arrived(), 1, 0, answer.status);
      continue;
    }
    ++calls[operation.method];
    items[operation.method] += operation.item_count();
    if (operation.message)
      items[operation.method] += wire::CountOf(operation.message->query());
  }
  for (size_t method = 0; method < calls.size(); ++method) {
    if (calls[method] > 0)
      method_of(method).Count(caller.arrived(), calls[method], items[method],
                              {});
  }
}

void CallStats::Write(v1::GetStatusResponse& status) const {
  for (size_t index = 0; index < methods_.size(); ++index) {
    for (const auto& [method, transport] :
         std::views::zip(methods_[index], kTransportNames)) {
      const auto& counts = method.timings_.counts();
      const uint64_t calls =
          std::accumulate(counts.begin(), counts.end(), uint64_t{0});
      if (calls == 0) continue;
      v1::MethodStats& stats = *status.add_methods();
      stats.set_method(MethodNames()[index]);
      stats.set_transport(transport);
      stats.set_calls(calls);
      stats.set_items(method.items_);
      for (size_t code = 0; code < method.errors_.size(); ++code) {
        if (const uint64_t count = method.errors_[code]; count > 0)
          (*stats.mutable_errors())[absl::StatusCodeToString(
              static_cast<absl::StatusCode>(code))] = count;
      }
      WriteTimings(method.timings_, *stats.mutable_timings());
    }
  }
}

void WriteTimings(const Timings& timings, v1::Timings& message) {
  message.mutable_bounds()->Assign(Timings::kBounds.begin(),
                                   Timings::kBounds.end());
  message.mutable_counts()->Resize(static_cast<int>(timings.counts().size()),
                                   0);
  std::ranges::transform(message.counts(), timings.counts(),
                         message.mutable_counts()->begin(), std::plus());
  message.set_total_seconds(message.total_seconds() + timings.total_seconds());
}

}  // namespace sketchd
