# Gives precompiled.h to targets that are not optimized, whose time goes mostly into parsing it.

get_directory_property(targets DIRECTORY examples BUILDSYSTEM_TARGETS)
list(APPEND targets cli_tests e2e_tests fuzz_tests server_tests sketchd_accuracy)
# Never the core, so that clang-tidy sees its headers there.
if(SKETCHD_SANITIZE)
  list(APPEND targets core_tests sketchctl sketchd sketchd_bench sketchd_cli sketchd_client
    sketchd_cluster sketchd_fuzz_targets sketchd_grpc sketchd_http sketchd_jetstream sketchd_net
    sketchd_redis sketchd_service sketchd_storage sketchd_store sketchd_stubs sketchd_wire)
elseif(SKETCHD_MEASURE)
  list(REMOVE_ITEM targets sketchd_accuracy)
endif()

file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
add_library(sketchd_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
target_link_libraries(sketchd_precompiled PRIVATE sketchd::core)
target_precompile_headers(sketchd_precompiled PRIVATE cmake/precompiled.h)

foreach(target ${targets})
  target_precompile_headers(${target} REUSE_FROM sketchd_precompiled)
endforeach()
# gRPC and GoogleTest ask for the last two, and all that share the header must agree.
foreach(target sketchd_precompiled ${targets})
  target_compile_options(${target} PRIVATE -O0 -pthread -DGTEST_HAS_PTHREAD=1)
  target_link_libraries(${target} PRIVATE sketchd_messages)
endforeach()
