#ifndef SKETCHD_SERVER_GRPC_CALL_H_
#define SKETCHD_SERVER_GRPC_CALL_H_

#include <grpcpp/grpcpp.h>

#include <utility>

#include "absl/functional/function_ref.h"
#include "server/grpc/inflate.h"
#include "server/grpc/reply.h"
#include "server/service/service.h"
#include "server/service/traffic.h"

namespace sketchd {

// What every kind of call works with.
struct RpcCall {
  // Before anything is parsed: turns a stranger away, or a request for which
  // there is no room. It inflates one that is compressed.
  absl::StatusOr<Lease> Admit(grpc::ByteBuffer& request) const {
    return IfKnown([&] -> absl::StatusOr<Lease> {
      SKETCHD_RETURN_IF_ERROR(InflateIfCompressed(request));
      return traffic.AdmitRequest(request.Length());
    });
  }
  absl::StatusOr<Lease> AdmitStream() const {
    return IfKnown([&] { return traffic.OpenStream(); });
  }
  absl::StatusOr<Lease> IfKnown(
      absl::FunctionRef<absl::StatusOr<Lease>()> admit) const {
    const absl::Status known = service.Authenticate(caller);
    absl::StatusOr<Lease> share = known.ok() ? admit() : known;
    if (!share.ok()) service.CountUnread(caller, share.status());
    return share;
  }

  // Whether it would hold up the other calls on gRPC's few threads.
  static bool IsLarge(const grpc::ByteBuffer& request) {
    return request.Length() > 512 << 10;
  }
  // Runs `serve` here, or on a worker if the request is large.
  void Serve(const grpc::ByteBuffer& request, auto serve) const {
    IsLarge(request) ? service.workers().Post(std::move(serve)) : serve();
  }

  Service& service;
  Traffic& traffic;
  Caller caller;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_GRPC_CALL_H_
