# One binary, and a glob so that no test file can be left out by mistake.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
if(NOT TARGET calve_flight)
  list(FILTER sources EXCLUDE REGEX "/unit/flight/[^/]*$")
endif()
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  # The others run on one thread, and would only add minutes of compiling.
  list(FILTER sources INCLUDE REGEX "/unit/(catalog|flight|io|runtime|scan|stream|threads)/[^/]*$")
else()
  # The program is tested end to end, but for the values of its options.
  list(APPEND sources "${PROJECT_SOURCE_DIR}/src/cli/values.cc")
  set(fuzz_targets calve_fuzz_targets)
endif()
add_executable(calve_tests ${sources})
target_include_directories(calve_tests
  PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
# Optimising test bodies would double their compile time and gain nothing.
target_compile_options(calve_tests PRIVATE -O0)
target_link_libraries(calve_tests
  PRIVATE calve_exposed ${fuzz_targets} GTest::gmock GTest::gtest_main)
if(TARGET calve_flight)
  # Not its library, which would bring a second copy of calve.
  target_link_libraries(calve_tests
    PRIVATE $<TARGET_OBJECTS:calve_flight> ArrowFlight::arrow_flight_shared)
  add_dependencies(calve_tests calve_flight)
endif()
add_dependencies(calve_tests calve_modules)
add_test(NAME unit COMMAND calve_tests)
set_source_files_properties(task/json_test.cc PROPERTIES
  COMPILE_DEFINITIONS "GOLDEN_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/task/golden\"")
set_source_files_properties(fuzz/regression_test.cc PROPERTIES
  COMPILE_DEFINITIONS "REGRESSION_FOLDER=\"${PROJECT_SOURCE_DIR}/tests/fuzz/regressions\"")
