sketchd_library(cluster
  SOURCES cluster.cc grpc_peers.cc members.cc replica.cc
  PUBLIC sketchd::api sketchd::client sketchd::jetstream
  PRIVATE absl::random_random sketchd_stubs spdlog::spdlog)
