find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB page CONFIGURE_DEPENDS page/*.css page/*.html page/*.js page/*.svg)

# The page's files, as entries of a table in assets.cc.
set(entries "")
foreach(path ${page} ${CHART_JS})
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER ${name} symbol)
  string(APPEND entries "SKETCHD_ASSET(${symbol}, \"${name}\", \"${path}\")\n")
endforeach()
file(CONFIGURE OUTPUT assets.inc CONTENT "${entries}")
set_source_files_properties(assets.cc PROPERTIES OBJECT_DEPENDS "${page};${CHART_JS}")

sketchd_library(http
  SOURCES assets.cc exposition.cc http_server.cc json_api.cc metrics.cc safe_browsing_api.cc site.cc
    sketch_metrics.cc
  PUBLIC sketchd::service sketchd::net
  PRIVATE absl::strings Boost::url PkgConfig::prometheus)
target_include_directories(sketchd_http SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_include_directories(sketchd_http PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(assets.cc http_server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
