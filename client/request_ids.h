#ifndef SKETCHD_CLIENT_REQUEST_IDS_H_
#define SKETCHD_CLIENT_REQUEST_IDS_H_

#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include "sketchd/v1/sketch_service.pb.h"

namespace sketchd::client {

// Numbers one client's writes, and tells the server which are over.
// Thread-safe.
class RequestIds {
 public:
  RequestIds();

  // Gives an id to each write in `request` that the caller gave none. Returns a
  // ticket for Retire, or 0 if there was no such write.
  uint64_t Stamp(google::protobuf::Message& request);

  // The request will not be sent again.
  void Retire(uint64_t ticket);

 private:
  void StampLocked(google::protobuf::Message& message, uint64_t confirmed);

  const std::string client_;
  std::mutex mutex_;
  uint64_t last_ = 0;
  std::set<uint64_t> open_;  // The first number of each request under way.
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_REQUEST_IDS_H_
