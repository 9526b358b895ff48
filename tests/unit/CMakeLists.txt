# One binary, and a glob so that no test file can be left out by mistake.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
if(NOT TARGET calve_flight)
  list(FILTER sources EXCLUDE REGEX "/unit/flight/[^/]*$")
endif()
# The program is tested end to end, but for the values of its options.
add_executable(calve_tests ${sources} "${PROJECT_SOURCE_DIR}/src/cli/values.cc")
target_include_directories(calve_tests
  PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
# Optimising test bodies would double their compile time and gain nothing.
target_compile_options(calve_tests PRIVATE -O0)
target_link_libraries(calve_tests
  PRIVATE calve calve_base calve_fuzz_targets calve_parquet libdeflate::libdeflate_shared
          GTest::gmock GTest::gtest_main)
if(TARGET calve_flight)
  target_link_libraries(calve_tests PRIVATE calve_flight)
endif()
add_dependencies(calve_tests calve_modules)
add_test(NAME unit COMMAND calve_tests)
set_source_files_properties(task/json_test.cc PROPERTIES
  COMPILE_DEFINITIONS "GOLDEN_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/task/golden\"")
set_source_files_properties(fuzz/regression_test.cc PROPERTIES
  COMPILE_DEFINITIONS "REGRESSION_FOLDER=\"${PROJECT_SOURCE_DIR}/tests/fuzz/regressions\"")

# The stream and what it stands on, without the minutes that the rest of the library would take.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  set(src "${PROJECT_SOURCE_DIR}/src")
  file(GLOB sources CONFIGURE_DEPENDS runtime/*.cc stream/*.cc "${src}/runtime/*.cc" "${src}/stream/*.cc")
  add_executable(calve_stream_tests ${sources} "${src}/io/local_file.cc" "${src}/io/store.cc")
  calve_compile_by_folder(calve_stream_tests)
  target_compile_definitions(calve_stream_tests PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
  target_compile_options(calve_stream_tests PRIVATE -O0)
  target_include_directories(calve_stream_tests
    PRIVATE "${PROJECT_SOURCE_DIR}/include" "${src}" "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(calve_stream_tests
    PRIVATE calve_base GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
endif()
