set(SKETCHD_BOOST_BLOOM "" CACHE PATH "Boost 1.91 headers, to compare with Boost.Bloom")
set(SKETCHD_DATASKETCHES "" CACHE PATH "Apache DataSketches, to compare with it")
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

# Apart, because they use another version of Boost. They get every advantage.
add_library(sketchd_peers STATIC boost_peer.cc datasketches_peer.cc)
target_include_directories(sketchd_peers PRIVATE ${PROJECT_SOURCE_DIR})
if(SKETCHD_DATASKETCHES)
  file(GLOB datasketches ${SKETCHD_DATASKETCHES}/*/include)
endif()
target_include_directories(sketchd_peers SYSTEM PRIVATE ${SKETCHD_BOOST_BLOOM} ${datasketches})
target_compile_options(sketchd_peers PRIVATE -O3 -march=native -ffp-contract=fast)
if(SKETCHD_BOOST_BLOOM OR SKETCHD_DATASKETCHES)
  target_compile_options(sketchd_peers PRIVATE -w)  # The warnings are theirs.
endif()

add_executable(sketchd_bench
  batches.cc blocklist.cc browsers.cc cluster.cc in_process.cc interfaces.cc main.cc many_sketches.cc
  over_network.cc redis.cc redis_door.cc redis_peer.cc
  small_calls.cc snapshots.cc workload.cc)
target_compile_definitions(sketchd_bench PRIVATE SKETCHD_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(sketchd_bench PRIVATE
  absl::flags_parse PkgConfig::hiredis sketchd::cli sketchd::safe_browsing sketchd::support sketchd_peers sketchd_stubs)
