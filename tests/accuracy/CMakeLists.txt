add_executable(sketchd_accuracy
  copyright_files.cc counts.cc filters.cc lsh.cc main.cc quantiles.cc sets.cc)
target_link_libraries(sketchd_accuracy PRIVATE sketchd::core sketchd::support)
