sketchd_library(cli
  SOURCES
    arguments.cc
    block_reader.cc
    csv_column.cc
    item_commands.cc
    item_source.cc
    line_reader.cc
    output.cc
    ranking_commands.cc
    sketch_commands.cc
    whole_file.cc
    words.cc
  PUBLIC sketchd::client
  PRIVATE CLI11::CLI11 ${CSV_LIBRARY} ICU::uc ZLIB::ZLIB)
target_compile_definitions(sketchd_cli PRIVATE SKETCHD_VERSION="${PROJECT_VERSION}")

add_executable(sketchctl main.cc)
target_link_libraries(sketchctl PRIVATE absl::synchronization sketchd::cli)
