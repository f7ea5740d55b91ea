#ifndef SKETCHD_SERVER_SERVICE_CALL_STATS_H_
#define SKETCHD_SERVER_SERVICE_CALL_STATS_H_

#include <array>
#include <atomic>
#include <deque>
#include <string>

#include "core/base/status.h"
#include "server/service/access.h"
#include "server/service/batch.h"
#include "server/storage/timings.h"
#include "sketchd/v1/admin_service.pb.h"

namespace sketchd {

// Counts the calls to each method. Thread-safe.
class CallStats {
 public:
  class Method {
   public:
    // For several calls that began together and ended alike.
    void Count(Timings::Clock::time_point start, size_t calls, size_t items,
               const absl::Status& status) {
      timings_.AddSince(start, calls);
      if (!status.ok()) {
        errors_[std::min<size_t>(status.raw_code(), errors_.size() - 1)] +=
            calls;
      } else if (items > 0) {
        items_ += items;
      }
    }

   private:
    friend class CallStats;
    Timings timings_;
    std::atomic<uint64_t> items_ = 0;
    std::array<std::atomic<uint64_t>, 17> errors_{};  // By status code.
  };

  CallStats();

  // For a request, or for the commit of an upload.
  template <class Request>
  Method& Of(Transport transport) {
    static const size_t index = IndexOf(Request::descriptor()->name());
    return methods_[index][static_cast<size_t>(transport)];
  }

  // The calls that gRPC has no method for.
  enum Other { kGetHashLists, kSearchHashes, kUnread, kOthers };
  Method& Of(Other call, Transport transport) {
    return methods_[methods_.size() - kOthers + call]
                   [static_cast<size_t>(transport)];
  }

  // Each operation, as a call of its own that began when the caller arrived.
  void Count(const Caller& caller, const Batch& batch);

  void Write(v1::GetStatusResponse& status) const;

 private:
  static size_t IndexOf(const std::string& message_name);

  std::deque<std::array<Method, kTransportNames.size()>> methods_;
};

// Adds to what the message has.
void WriteTimings(const Timings& timings, v1::Timings& message);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_CALL_STATS_H_
