#ifndef SKETCHD_SERVER_SERVICE_ROUTER_H_
#define SKETCHD_SERVER_SERVICE_ROUTER_H_

#include <atomic>
#include <future>
#include <memory>
#include <vector>

#include "proto/wire/methods.h"
#include "server/service/partition_service.h"
#include "server/service/peers.h"

namespace sketchd {

// Knows where each partition is: here, or on another server. Thread-safe.
class Router {
 public:
  using Holder = std::shared_ptr<PartitionService>;

  // A single server has one partition and no peers.
  Router(uint32_t partitions, Peers* peers)
      : places_(partitions), peers_(peers) {}

  uint32_t partitions() const { return places_.size(); }
  Peers* peers() const { return peers_; }
  uint32_t PartitionOf(std::string_view name) const {
    return peers_ ? sketchd::PartitionOf(name, partitions()) : 0;
  }

  // Null if this server does not serve it now.
  Holder HolderOf(uint32_t partition) const {
    return places_[partition].holder;
  }

  // One call at a time for each partition. Release waits until nobody has the
  // holder.
  void Hold(uint32_t partition, PartitionService service) {
    const auto unused = std::make_shared<std::promise<void>>();
    places_[partition].unused = unused->get_future();
    places_[partition].holder =
        Holder(new PartitionService(service), [unused](PartitionService* last) {
          delete last;
          unused->set_value();
        });
  }
  void Release(uint32_t partition) {
    places_[partition].holder = nullptr;
    places_[partition].unused.wait();
  }

  // Passes a call on to a holder, unless another server has passed it here.
  Task Forward(uint32_t partition, const Caller& caller,
               const google::protobuf::Message& request,
               google::protobuf::Message& response) const {
    if (caller.is_forwarded()) co_return NotHeld(partition);
    co_return co_await Until([&](Done done) {
      peers_->Call({partition, caller}, request, response, std::move(done));
    });
  }

  static absl::Status NotHeld(uint32_t partition) {
    return Unavailable(
        "the server that was asked does not serve partition {} now; try again",
        partition);
  }

 private:
  struct Place {
    std::atomic<Holder> holder;
    // A latch would be read inside libstdc++, where ThreadSanitizer cannot see
    // the order that it gives.
    std::future<void> unused;
  };

  std::vector<Place> places_;
  Peers* const peers_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_ROUTER_H_
