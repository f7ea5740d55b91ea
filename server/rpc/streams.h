// The streaming calls. Each reactor frees itself when its call ends.

#ifndef SKETCHD_SERVER_RPC_STREAMS_H_
#define SKETCHD_SERVER_RPC_STREAMS_H_

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/api/api.h"

namespace sketchd {

using BidiStream = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;
using DownStream = grpc::ServerWriteReactor<grpc::ByteBuffer>;
using UpStream = grpc::ServerReadReactor<grpc::ByteBuffer>;

BidiStream* ServeBatchStream(Api& api, const Caller& caller);
DownStream* ServeExport(Api& api, const Caller& caller,
                        const grpc::ByteBuffer& request);
DownStream* ServePull(Api& api, const Caller& caller,
                      const grpc::ByteBuffer& request);
UpStream* ServeImport(Api& api, const Caller& caller,
                      grpc::ByteBuffer& response);
UpStream* ServeLoad(Api& api, const Caller& caller, grpc::ByteBuffer& response);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_RPC_STREAMS_H_
