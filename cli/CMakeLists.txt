sketchd_library(cli
  SOURCES
    arguments.cc
    block_reader.cc
    create_syntax.cc
    csv_column.cc
    document_commands.cc
    edit_commands.cc
    item_source.cc
    item_stream.cc
    line_reader.cc
    output.cc
    query_commands.cc
    sketch_commands.cc
    whole_file.cc
  PUBLIC sketchd::client
  PRIVATE CLI11::CLI11 ${CSV_LIBRARY} ICU::uc ZLIB::ZLIB)
target_compile_definitions(sketchd_cli PRIVATE SKETCHD_VERSION="${PROJECT_VERSION}")

add_executable(sketchctl main.cc)
target_link_libraries(sketchctl PRIVATE absl::synchronization sketchd::cli)
