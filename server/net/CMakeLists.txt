sketchd_library(net
  SOURCES listener.cc tls.cc
  PUBLIC OpenSSL::SSL sketchd::core Threads::Threads
  PRIVATE spdlog::spdlog)
