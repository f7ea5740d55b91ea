sketchd_library(rpc
  SOURCES batch_stream.cc rpc_server.cc traffic.cc
  PUBLIC sketchd::api
  PRIVATE gRPC::grpc++_reflection sketchd_stubs)
