cmake_minimum_required(VERSION 3.25)
project(calve VERSION 0.1.0 LANGUAGES CXX)

option(CALVE_BUILD_CLI "Build the calve program" ON)
option(CALVE_BUILD_PYTHON "Build the Python package, with nanobind" OFF)
option(CALVE_BUILD_FLIGHT "Build calve::flight, `calve serve` and grpc:// tables, on Arrow Flight" OFF)
option(CALVE_BUILD_SQL "Build calve::sql and `calve sql`, on DuckDB" OFF)
option(CALVE_BUILD_TESTS "Build the unit tests" OFF)
option(CALVE_WITH_AWS_SDK "Get SSO, process, container and instance credentials from the AWS SDK" ON)
option(CALVE_WITH_AZURE_SDK "Get credentials from the Azure SDK's default chain" ON)
option(CALVE_WITH_ORC "Read ORC data and delete files, through liborc" ON)
option(CALVE_UNITY_BUILD "Compile each folder as one translation unit, in half the time" ON)
option(CALVE_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(CALVE_PYARROW_DIR "" CACHE PATH "A pyarrow package whose Arrow to use, in place of a CMake package")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)
# Laid out as when installed, so that one search path serves both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")
file(RELATIVE_PATH CALVE_TO_LIBRARIES "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
# Our own libraries are found relative to their user, and others where the build found them.
list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/${CALVE_TO_LIBRARIES}")
list(APPEND CMAKE_INSTALL_RPATH ${CALVE_PYARROW_DIR})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Else CMake pads the build's search path with empty entries: the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

include(cmake/by_folder.cmake)
include(cmake/dependencies.cmake)
include(cmake/exports.cmake)

# With a section for each function, a module keeps only those of calve that it calls.
add_compile_options(-ffunction-sections -fdata-sections)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
if(CALVE_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

add_subdirectory(src)
include(cmake/install.cmake)
if(CALVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
  add_subdirectory(bench/inflate EXCLUDE_FROM_ALL)
  add_subdirectory(bench/simulate EXCLUDE_FROM_ALL)
  add_subdirectory(bench/store EXCLUDE_FROM_ALL)
  # These are built elsewhere. The target is what has them linted.
  add_library(calve_linted OBJECT EXCLUDE_FROM_ALL
    examples/cpp/count_rows.cc tools/package/libstdcxx_gap.cc)
  target_link_libraries(calve_linted PRIVATE calve)
endif()
