# Compiler settings shared by sketchd's targets. None reaches a parent project.

# The compiler's runtime libraries, which may be newer than the system's. With their folders as a
# search path, the programs run from the build folder.
set(SKETCHD_RUNTIME_LIBRARIES "")
foreach(name libgcc_s.so.1 libstdc++.so.6)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND SKETCHD_RUNTIME_LIBRARIES ${path})
  file(REAL_PATH ${path} path)
  cmake_path(GET path PARENT_PATH folder)
  list(APPEND CMAKE_BUILD_RPATH ${folder})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and a scan for them would turn unity builds off.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# A target's files are compiled as one, since most of the time goes into the
# headers that they share. So file-local names must differ within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

# Designated initializers leave options at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# A fused multiply-add rounds differently, and replay must not depend on the CPU.
add_compile_options(-ffp-contract=off)
# Debian's Abseil includes the empty header <ciso646>, which libstdc++ warns about. This is that
# header's include guard. sketchd::core passes it on to users, since they include Abseil too.
set(SKETCHD_SKIP_CISO646 _GLIBCXX_CISO646)
add_compile_definitions(${SKETCHD_SKIP_CISO646})
if(SKETCHD_TESTS AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC is about a tenth faster if it collects no garbage below 2 GiB.
  add_compile_options(--param=ggc-min-heapsize=2097152)
endif()
if(SKETCHD_WERROR)
  add_compile_options(-Werror)
endif()

if(SKETCHD_SANITIZE)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "SKETCHD_SANITIZE needs Clang, which instruments in half of GCC's time")
  endif()
  # Optimizing instrumented code takes longer than it saves, except for ASan in the core.
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only")
  add_compile_options(-fsanitize=${SKETCHD_SANITIZE} -fno-sanitize-recover=all)
  if(SKETCHD_SANITIZE MATCHES address)
    # Undefined behaviour traps, and ASan says where. That is much less code to compile.
    add_compile_options(-fsanitize-address-use-after-return=never -fsanitize-trap=undefined)
  else()
    # tests/tsan.exports relies on these.
    add_compile_options(-fPIC)
    add_link_options(-shared-libsan)
    execute_process(
      COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.tsan-${CMAKE_SYSTEM_PROCESSOR}.so
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    cmake_path(GET path PARENT_PATH folder)
    list(APPEND CMAKE_BUILD_RPATH ${folder})
  endif()
  add_link_options(-fsanitize=${SKETCHD_SANITIZE})
endif()

# sketchd_library(NAME SOURCES file... [PUBLIC lib...] [PRIVATE lib...])
# defines the static library sketchd::NAME.
function(sketchd_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sketchd_${name} STATIC ${ARG_SOURCES})
  add_library(sketchd::${name} ALIAS sketchd_${name})
  set_target_properties(sketchd_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(sketchd_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(sketchd_${name} PUBLIC cxx_std_23)
  target_link_libraries(sketchd_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
