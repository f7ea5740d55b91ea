sketchd_library(wire
  SOURCES
    bloom_filter.cc
    count_min.cc
    hyperloglog.cc
    items.cc
    names.cc
    spec.cc
  PUBLIC sketchd::core sketchd_messages)
