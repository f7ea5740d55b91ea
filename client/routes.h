#ifndef SKETCHD_CLIENT_ROUTES_H_
#define SKETCHD_CLIENT_ROUTES_H_

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sketchd/v1/admin_service.pb.h"

namespace sketchd::client {

// Which server to try for a name. Thread-safe.
class Routes {
 public:
  // Addresses with commas between. With only one, every call goes there.
  explicit Routes(const std::string& addresses);

  const std::vector<std::string>& given() const { return given_; }
  bool has_choice() const { return given_.size() > 1; }

  // A holder if it knows one, or else any server, avoiding those that have just
  // failed.
  std::string Pick(const std::string& name);
  void NoteFailure(const std::string& address);

  // True now and then, for one caller, who should then ask a server and call
  // Learn.
  bool ClaimRefresh();
  void Learn(const v1::Topology& topology);

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<std::string> given_;
  const size_t
      preference_;  // Random, so that clients spread over the replicas.
  std::mutex mutex_;
  std::vector<std::vector<std::string>> holders_;
  std::map<std::string, Clock::time_point> failed_at_;
  Clock::time_point next_refresh_;
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_ROUTES_H_
