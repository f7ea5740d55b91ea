// Who may do what (docs/security.md).

#ifndef SKETCHD_SERVER_SERVICE_ACCESS_H_
#define SKETCHD_SERVER_SERVICE_ACCESS_H_

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"

namespace sketchd {

// Each includes those before it.
enum class Right { kRead, kWrite, kAdmin };

struct Grant {
  Right right = Right::kRead;
  std::string prefix;
};

// The prefixes that no other covers, in order.
std::vector<std::string> WithoutOverlaps(std::vector<std::string> prefixes);

// What one token may do.
class Grants {
 public:
  void Add(Grant grant) { grants_.push_back(std::move(grant)); }

  // PERMISSION_DENIED unless it has `right` over every name that starts with
  // `name`, or for CheckAny over some name.
  absl::Status Check(Right right, std::string_view name) const;
  absl::Status CheckAny(Right right) const;

  // The parts of `prefix` that it may read. None overlaps another.
  std::vector<std::string> ReadableUnder(std::string_view prefix) const;

 private:
  std::vector<Grant> grants_;
};

enum class Transport { kGrpc, kHttp, kRedis };
inline constexpr std::array kTransportNames = {"grpc", "http", "redis"};

// Whoever sent an Authorization header, or none. Tokens are looked up by their
// SHA-256, so that the time of a lookup gives nothing away.
class Caller {
 public:
  using Digest = std::array<uint8_t, 32>;
  using Clock = std::chrono::steady_clock;
  using Deadline = std::chrono::system_clock::time_point;

  explicit Caller(std::string_view authorization,
                  Transport transport = Transport::kGrpc,
                  bool is_forwarded = false,
                  Deadline deadline = Deadline::max());

  const Digest& digest() const { return digest_; }
  Transport transport() const { return transport_; }
  // For passing the call on to another server, unless one passed it here.
  std::string_view authorization() const {
    return authorization_ ? std::string_view(*authorization_) : "";
  }
  bool is_forwarded() const { return is_forwarded_; }
  Deadline deadline() const { return deadline_; }

  // A read must see the writes that were acknowledged before this.
  Clock::time_point arrived() const { return arrived_; }
  Caller ArrivingNow() const {
    Caller later = *this;
    later.arrived_ = Clock::now();
    return later;
  }

 private:
  Digest digest_{};
  std::shared_ptr<const std::string> authorization_;
  Transport transport_;
  bool is_forwarded_;
  Deadline deadline_;
  Clock::time_point arrived_ = Clock::now();
};

// Starts out letting every caller do everything. Thread-safe.
class Access {
 public:
  Access();

  // From now on, open streams too, only these tokens count. On an error, which
  // names the line but never quotes it, nothing changes.
  absl::Status SetTokens(std::string_view file);

  // UNAUTHENTICATED if the caller has no known token.
  absl::StatusOr<std::shared_ptr<const Grants>> GrantsOf(
      const Caller& caller) const;

 private:
  using Tokens = std::map<Caller::Digest, std::shared_ptr<Grants>>;

  mutable std::mutex mutex_;
  std::shared_ptr<Grants> everyones_;  // Null once there are tokens.
  Tokens tokens_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_ACCESS_H_
