sketchd_library(fuzz_targets
  SOURCES core_targets.cc redis_targets.cc store_targets.cc text_targets.cc wire_targets.cc
  PRIVATE sketchd::cli sketchd::http sketchd::redis sketchd::support spdlog::spdlog)

sketchd_tests(fuzz_tests SOURCES replay_test.cc LIBRARIES sketchd::fuzz_targets)
target_compile_definitions(fuzz_tests PRIVATE
  SKETCHD_FINDINGS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/findings")

add_executable(sketchd_fuzz EXCLUDE_FROM_ALL main.cc)
target_link_libraries(sketchd_fuzz PRIVATE sketchd::fuzz_targets sketchd::support)
if(SKETCHD_SANITIZE MATCHES fuzzer)
  target_link_options(sketchd_fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(sketchd_fuzz_targets PRIVATE -O0)
endif()
