# Parses precompiled.h once for many targets, which saves each of them several seconds. The libraries
# that users link do without, and so does the core, where clang-tidy must see its headers.

file(CONFIGURE OUTPUT precompiled.cc CONTENT "")

# sketchd_precompile(NAME [HEADERS header...] [OPTIONS option...] TARGETS target...)
function(sketchd_precompile name)
  cmake_parse_arguments(ARG "" "" "HEADERS;OPTIONS;TARGETS" ${ARGN})
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled.cc)
  target_link_libraries(${name} PRIVATE sketchd::core sketchd_messages)
  target_precompile_headers(${name} PRIVATE cmake/precompiled.h ${ARG_HEADERS})
  foreach(target ${ARG_TARGETS})
    target_precompile_headers(${target} REUSE_FROM ${name})
  endforeach()
  # All that share a header must agree on these. gRPC asks for the first.
  foreach(target ${name} ${ARG_TARGETS})
    target_compile_options(${target} PRIVATE -pthread ${ARG_OPTIONS})
  endforeach()
endfunction()

set(optimized sketchctl sketchd sketchd_cli sketchd_cluster sketchd_grpc sketchd_http
  sketchd_jetstream sketchd_net sketchd_redis sketchd_safe_browsing sketchd_service sketchd_storage
  sketchd_store)
if(SKETCHD_TESTS)
  get_directory_property(unoptimized DIRECTORY examples BUILDSYSTEM_TARGETS)
  list(APPEND unoptimized cli_tests e2e_tests fuzz_tests server_tests sketchd_fuzz_targets)
  if(SKETCHD_SANITIZE)
    list(APPEND unoptimized ${optimized} core_tests sketchd_accuracy sketchd_bench sketchd_client
      sketchd_stubs sketchd_wire)
  endif()
  sketchd_precompile(sketchd_precompiled_for_tests HEADERS <gmock/gmock.h>
    OPTIONS -O0 -DGTEST_HAS_PTHREAD=1 TARGETS ${unoptimized})
endif()
if(NOT SKETCHD_SANITIZE)
  sketchd_precompile(sketchd_precompiled TARGETS ${optimized})
endif()
