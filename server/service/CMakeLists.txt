sketchd_library(service
  SOURCES
    access.cc
    authorize.cc
    batch.cc
    batch_order.cc
    batch_parser.cc
    batch_reads.cc
    batch_routes.cc
    batch_run.cc
    batch_writer.cc
    blocklist_reads.cc
    blocklist_writes.cc
    call_stats.cc
    cluster_finder.cc
    combiner.cc
    edits.cc
    group_builder.cc
    lists.cc
    merges.cc
    partition_service.cc
    publisher.cc
    query.cc
    selection.cc
    service.cc
    status.cc
    traffic.cc
    transfers.cc
    writes.cc
  PUBLIC sketchd::safe_browsing sketchd::store sketchd::wire
  PRIVATE absl::strings OpenSSL::Crypto spdlog::spdlog)
target_include_directories(sketchd_service SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# A unity build makes GCC take each file for a header, where a coroutine may keep no lambda.
target_compile_options(sketchd_service PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
