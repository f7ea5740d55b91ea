sketchd_library(safe_browsing
  SOURCES edition.cc expressions.cc hash_index.cc messages.cc
  PUBLIC sketchd::core
  PRIVATE absl::strings OpenSSL::Crypto)
target_include_directories(sketchd_safe_browsing SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
