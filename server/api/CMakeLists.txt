sketchd_library(api
  SOURCES
    batch_runner.cc
    merges.cc
    reads.cc
    selection.cc
    submission.cc
    transfers.cc
    writes.cc
  PUBLIC sketchd::store sketchd::wire)
