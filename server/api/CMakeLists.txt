sketchd_library(api
  SOURCES
    access.cc
    allowance.cc
    authorize.cc
    batch_runner.cc
    blocklist_reads.cc
    blocklist_writes.cc
    call_stats.cc
    creation.cc
    edits.cc
    merges.cc
    query.cc
    reads.cc
    selection.cc
    status.cc
    submission.cc
    transfers.cc
    union_builder.cc
    writes.cc
  PUBLIC sketchd::store sketchd::wire
  PRIVATE absl::strings OpenSSL::Crypto)
