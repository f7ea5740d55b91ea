sketchd_library(api
  SOURCES
    allowance.cc
    batch_runner.cc
    merges.cc
    reads.cc
    selection.cc
    submission.cc
    transfers.cc
    writes.cc
  PUBLIC sketchd::store sketchd::wire)
