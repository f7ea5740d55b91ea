sketchd_library(support
  SOURCES fake_file_system.cc keys.cc process.cc
  PUBLIC sketchd::storage
  PRIVATE ZLIB::ZLIB)
target_compile_definitions(sketchd_support PRIVATE
  SKETCHD_TOOLS_DIR="${tools}"
  SKETCHD_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
if(SKETCHD_SANITIZE)
  target_compile_definitions(sketchd_support PUBLIC SKETCHD_INSTRUMENTED)
endif()
# It makes millions of keys, which is slow if instrumented and not optimized.
if(SKETCHD_SANITIZE MATCHES address)
  target_compile_options(sketchd_support PRIVATE -O2)
endif()
