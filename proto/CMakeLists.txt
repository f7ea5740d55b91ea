set(services
  sketchd/v1/admin_service.proto
  sketchd/v1/blocklist_service.proto
  sketchd/v1/sketch_service.proto)

# The messages and the gRPC stubs are apart so that most code needs no gRPC.
add_library(sketchd_messages STATIC)
protobuf_generate(TARGET sketchd_messages PROTOS sketchd/v1/kinds.proto ${services})
target_include_directories(sketchd_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(sketchd_messages PUBLIC protobuf::libprotobuf)

add_library(sketchd_stubs STATIC)
protobuf_generate(TARGET sketchd_stubs PROTOS ${services}
  LANGUAGE grpc
  GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(sketchd_stubs PUBLIC gRPC::grpc++ sketchd_messages)

set_target_properties(sketchd_messages PROPERTIES UNITY_BUILD OFF)

add_subdirectory(wire)
