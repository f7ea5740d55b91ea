sketchd_library(cli
  SOURCES
    add_batch.cc
    arguments.cc
    bench_command.cc
    bench_syntax.cc
    block_reader.cc
    blocklist_commands.cc
    blocklist_syntax.cc
    command_line.cc
    create_syntax.cc
    csv_column.cc
    document_commands.cc
    edit_commands.cc
    feed_lines.cc
    feed_reader.cc
    holes.cc
    indicators.cc
    item_source.cc
    item_stream.cc
    json_feed.cc
    json_records.cc
    line_reader.cc
    list_export.cc
    load.cc
    load_calls.cc
    log_records.cc
    output.cc
    query_commands.cc
    resolver_feeds.cc
    row_values.cc
    sample.cc
    sketch_commands.cc
    table_records.cc
    whole_file.cc
    zone.cc
  PUBLIC sketchd::client
  PRIVATE Boost::json CLI11::CLI11 ${CSV_LIBRARY} ICU::uc LibArchive::LibArchive ZLIB::ZLIB)
target_compile_definitions(sketchd_cli PRIVATE SKETCHD_VERSION="${PROJECT_VERSION}")
# GCC 16 gives this falsely for std::generator, once it has inlined the allocation.
target_compile_options(sketchd_cli PRIVATE -Wno-mismatched-new-delete)

add_executable(sketchctl main.cc)
target_link_libraries(sketchctl PRIVATE absl::synchronization sketchd::cli)
