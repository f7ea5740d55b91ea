#ifndef SKETCHD_SERVER_GRPC_EXCHANGE_H_
#define SKETCHD_SERVER_GRPC_EXCHANGE_H_

#include "proto/wire/grpc_bytes.h"
#include "server/grpc/call.h"

namespace sketchd {

// A batch, from a request's bytes to its reply's. `method` is not set for a
// BatchRequest.
class Exchange {
 public:
  Exchange(v1::Operation::RequestCase method, Lease share)
      : method_(method), share_(std::move(share)) {}

  absl::Status Parse(const grpc::ByteBuffer& request) {
    if (!request.Valid()) return InvalidArgument("the message is missing");
    request_ = wire::InOnePiece(request);
    SKETCHD_RETURN_IF_ERROR(
        ParseBatch(method_, wire::BytesOf(request_), batch_));
    // Tiny operations and items take more room than their bytes suggest.
    constexpr size_t kOperationBytes =
        sizeof(Operation) + sizeof(Answer) + sizeof(Command);
    share_.Set(std::max(share_.bytes(),
                        request_.size() +
                            batch_.operations.size() * kOperationBytes +
                            batch_.items.size() * sizeof(std::string_view)));
    return absl::OkStatus();
  }

  size_t request_bytes() const { return request_.size(); }
  bool is_tagged() const { return batch_.tag != 0; }

  Task Serve(const RpcCall& call, std::shared_ptr<BatchOrder> order = nullptr) {
    return call.service.Call(call.caller.ArrivingNow(), batch_, share_,
                             std::move(order));
  }

  void FailEach(const absl::Status& status) {
    for (Answer& answer : batch_.answers) answer.status = status;
  }

  absl::StatusOr<grpc::ByteBuffer> Reply(const absl::Status& served,
                                         Traffic& traffic) {
    share_.Set(0);
    SKETCHD_RETURN_IF_ERROR(served);
    SKETCHD_ASSIGN_OR_RETURN(const std::string bytes,
                             WriteAnswers(method_, batch_));
    batch_ = {};
    return Carry(traffic, grpc::Slice(bytes));
  }

 private:
  const v1::Operation::RequestCase method_;
  Lease share_;
  grpc::Slice request_;
  Batch batch_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_GRPC_EXCHANGE_H_
