sketchd_library(net
  SOURCES listener.cc
  PUBLIC sketchd::core Threads::Threads
  PRIVATE spdlog::spdlog)
