sketchd_library(cli
  SOURCES
    arguments.cc
    bench_command.cc
    bench_syntax.cc
    block_reader.cc
    blocklist_commands.cc
    blocklist_syntax.cc
    create_syntax.cc
    csv_column.cc
    document_commands.cc
    edit_commands.cc
    feed_lines.cc
    feed_reader.cc
    item_source.cc
    item_stream.cc
    line_reader.cc
    load.cc
    load_calls.cc
    output.cc
    query_commands.cc
    sample.cc
    sketch_commands.cc
    whole_file.cc
  PUBLIC sketchd::client
  PRIVATE Boost::json CLI11::CLI11 ${CSV_LIBRARY} ICU::uc LibArchive::LibArchive ZLIB::ZLIB)
target_compile_definitions(sketchd_cli PRIVATE SKETCHD_VERSION="${PROJECT_VERSION}")

add_executable(sketchctl main.cc)
target_link_libraries(sketchctl PRIVATE absl::synchronization sketchd::cli)
