find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

set(tools ${PROJECT_SOURCE_DIR}/build/tools)  # Where ./dev unpacks them.

option(SKETCHD_MEASURE "Optimize the benchmarks and the accuracy plots' program" OFF)

add_subdirectory(support)
add_subdirectory(accuracy)
add_subdirectory(bench)
if(NOT SKETCHD_MEASURE)
  foreach(program sketchd_accuracy sketchd_bench sketchd_peers)
    target_compile_options(${program} PRIVATE -O0)
  endforeach()
endif()

# sketchd_tests(NAME SOURCES file... LIBRARIES lib...)
function(sketchd_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  # The time goes into compiling tests, not into running their own code.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE
    SKETCHD_GOLDEN_DIR="${PROJECT_SOURCE_DIR}/tests/golden")
  target_link_libraries(${name} PRIVATE GTest::gmock_main sketchd::support ${ARG_LIBRARIES})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 240
    TEST_FILTER "-*ClusterFaults.*"
    PROPERTIES TIMEOUT 240 LABELS ${name})
endfunction()

sketchd_tests(core_tests
  SOURCES
    core/base_test.cc
    core/blocklist_test.cc
    core/bloom_filter_test.cc
    core/compact_filter_test.cc
    core/count_min_test.cc
    core/cuckoo_filter_test.cc
    core/histogram_test.cc
    core/hyperloglog_test.cc
    core/laws_test.cc
    core/lsh_index_test.cc
    core/min_hash_test.cc
    core/ranges_test.cc
    core/t_digest_test.cc
    core/top_k_test.cc
    core/url_test.cc
    core/window_test.cc
  LIBRARIES Boost::json hwy::hwy)
# These also spend time on statistics.
if(NOT SKETCHD_SANITIZE)
  target_compile_options(core_tests PRIVATE -Og)
endif()

sketchd_tests(server_tests
  SOURCES
    server/dispute_test.cc
    server/faults_test.cc
    server/group_test.cc
    server/memory_limit_test.cc
    server/partition_test.cc
    server/request_table_test.cc
    server/snapshot_test.cc
    server/storage_test.cc
    server/time_test.cc
    server/workspace_test.cc
  LIBRARIES sketchd::cluster sketchd::store)

sketchd_tests(cli_tests
  SOURCES cli/item_source_test.cc cli/load_test.cc
  LIBRARIES sketchd::cli sketchd::store ZLIB::ZLIB)

sketchd_tests(e2e_tests
  SOURCES
    e2e/access_test.cc
    e2e/api_test.cc
    e2e/batch_test.cc
    e2e/blocklist_test.cc
    e2e/client_test.cc
    e2e/cluster_faults_test.cc
    e2e/cluster_nats_test.cc
    e2e/cluster_test.cc
    e2e/crash_test.cc
    e2e/family_test.cc
    e2e/feeds_test.cc
    e2e/grpc_test.cc
    e2e/operating_test.cc
    e2e/resident_memory_test.cc
    e2e/programs_test.cc
  LIBRARIES LibArchive::LibArchive sketchd::client sketchd_stubs)
add_dependencies(e2e_tests sketchd sketchctl)
# They mostly wait for elections, so they start first and run beside the others.
foreach(nats Newest Oldest)
  add_test(NAME ClusterFaults.${nats} COMMAND e2e_tests --gtest_filter=*ClusterFaults.*/${nats})
  set_tests_properties(ClusterFaults.${nats} PROPERTIES TIMEOUT 600 COST 1000 LABELS e2e_tests)
endforeach()

add_subdirectory(fuzz)

# Libraries that are built with a sanitizer do not link into a plain program.
if(SKETCHD_INSTALL AND NOT SKETCHD_SANITIZE)
  add_test(NAME install_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run ${PROJECT_BINARY_DIR})
  set_tests_properties(install_test PROPERTIES TIMEOUT 240 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()

# In Python, for its HTTP client and Selenium.
foreach(name
    docs/docs_test
    e2e/add_input_test e2e/address_space_test e2e/browser_hosts_test e2e/clock_test
    e2e/disagreement_test
    e2e/feed_formats_test e2e/full_streams_test e2e/groups_test e2e/list_export_test
    e2e/released_streams_test e2e/snapshot_race_test
    http/firefox_test http/json_test http/metrics_test http/page_question_test
    http/page_refresh_test http/page_test http/safe_browsing_test
    languages/go_test languages/grpcurl_test languages/python_test
    redis/clients_test redis/cluster_test redis/commands_test redis/connections_test
    redis/differential_test)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest tests/${name}.py
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 400 LABELS python_tests ENVIRONMENT_MODIFICATION
    "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PATH=path_list_prepend:${tools}/prometheus/usr/bin:${tools}/nats/usr/sbin")
endforeach()
set_tests_properties(languages/go_test languages/grpcurl_test redis/differential_test PROPERTIES
  SKIP_REGULAR_EXPRESSION "OK \\(skipped=")

# Always compiled, so that it is linted.
add_library(sketchd_tsan_hooks OBJECT support/tsan_hooks.cc)
if(SKETCHD_SANITIZE STREQUAL thread)
  foreach(program e2e_tests sketchctl sketchd)
    target_link_libraries(${program} PRIVATE sketchd_tsan_hooks)
    target_link_options(${program} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tsan.exports)
  endforeach()
endif()
