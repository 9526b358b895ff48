cmake_minimum_required(VERSION 3.25)
project(calve VERSION 0.1.0 LANGUAGES CXX)

option(CALVE_BUILD_CLI "Build the calve program" ON)
option(CALVE_BUILD_TESTS "Build the unit tests" OFF)
option(CALVE_WITH_ORC "Read ORC data and delete files, through liborc" ON)
option(CALVE_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(cmake/dependencies.cmake)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
if(CALVE_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

add_subdirectory(src)
if(CALVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(bench/store EXCLUDE_FROM_ALL)
endif()
