sketchd_library(net
  SOURCES listener.cc stream.cc tls.cc
  PUBLIC OpenSSL::SSL sketchd::core Threads::Threads
  PRIVATE spdlog::spdlog)
