sketchd_library(wire
  SOURCES
    bloom_filter.cc
    count_min.cc
    hyperloglog.cc
    items.cc
    names.cc
    spec.cc
    t_digest.cc
    top_k.cc
  PUBLIC sketchd::core sketchd_messages)
