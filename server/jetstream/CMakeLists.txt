sketchd_library(jetstream
  SOURCES jetstream_log.cc jetstream_snapshot_store.cc link.cc nats.cc nats_status.cc
  PUBLIC sketchd::storage
  PRIVATE absl::random_random absl::strings PkgConfig::nats spdlog::spdlog)
