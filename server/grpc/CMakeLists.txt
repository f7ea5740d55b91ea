sketchd_library(grpc
  SOURCES batch_stream.cc inflate.cc reply.cc rpc_server.cc
  PUBLIC sketchd::service sketchd::net
  PRIVATE absl::cleanup gRPC::grpc++_reflection sketchd_health sketchd_stubs ZLIB::ZLIB)

# gRPC serves health checks without these messages, but reflection needs them.
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
add_custom_command(OUTPUT grpc/health/v1/health.pb.cc grpc/health/v1/health.pb.h
  COMMAND protobuf::protoc -I ${GRPC_PROTO_DIR} --cpp_out=. grpc/health/v1/health.proto)
add_library(sketchd_health STATIC grpc/health/v1/health.pb.cc)
set_target_properties(sketchd_health PROPERTIES UNITY_BUILD OFF)
target_include_directories(sketchd_health SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sketchd_health PUBLIC protobuf::libprotobuf)
