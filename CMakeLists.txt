cmake_minimum_required(VERSION 3.25)
project(sketchd VERSION 0.1.0 LANGUAGES CXX)

option(SKETCHD_TESTS "Build the tests, benchmarks and examples" OFF)
option(SKETCHD_WERROR "Treat warnings as errors" OFF)
set(SKETCHD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(core)
add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(cli)

if(SKETCHD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
else()
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()
