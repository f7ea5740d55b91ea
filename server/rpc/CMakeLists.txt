sketchd_library(rpc
  SOURCES rpc_server.cc streams.cc
  PUBLIC sketchd::api
  PRIVATE gRPC::grpc++_reflection sketchd_stubs)
