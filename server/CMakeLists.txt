add_subdirectory(storage)
add_subdirectory(store)
add_subdirectory(api)
add_subdirectory(net)
add_subdirectory(rpc)

add_executable(sketchd data_directory.cc housekeeper.cc main.cc options.cc)
target_compile_definitions(sketchd PRIVATE SKETCHD_VERSION="${PROJECT_VERSION}")
target_link_libraries(sketchd PRIVATE absl::strings CLI11::CLI11 sketchd::net sketchd::rpc spdlog::spdlog)
