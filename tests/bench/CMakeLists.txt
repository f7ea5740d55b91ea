set(SKETCHD_BOOST_BLOOM "" CACHE PATH "Boost 1.91 headers, to compare with Boost.Bloom")
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

# Apart, because it uses another version of Boost. It gets every advantage.
add_library(sketchd_boost_peer STATIC boost_peer.cc)
target_include_directories(sketchd_boost_peer PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(sketchd_boost_peer SYSTEM PRIVATE ${SKETCHD_BOOST_BLOOM})
target_compile_options(sketchd_boost_peer PRIVATE -O3 -march=native)

add_executable(sketchd_bench
  blocklist.cc in_process.cc main.cc many_sketches.cc over_network.cc redis_peer.cc snapshots.cc)
target_compile_definitions(sketchd_bench PRIVATE SKETCHD_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_compile_options(sketchd_bench PRIVATE -O3)
target_link_libraries(sketchd_bench PRIVATE
  absl::flags_parse PkgConfig::hiredis sketchd::client sketchd::support sketchd_boost_peer)
