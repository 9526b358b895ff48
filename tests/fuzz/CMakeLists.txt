# The unit tests replay the regression inputs through the same targets.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(calve_fuzz_targets OBJECT ${sources})
calve_compile_by_folder(calve_fuzz_targets)
target_include_directories(calve_fuzz_targets
  PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests/unit")
# The library's coverage should guide the fuzzer, and not that of the checks.
set(unguided -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
target_compile_options(calve_fuzz_targets PUBLIC ${unguided})
target_link_libraries(calve_fuzz_targets PUBLIC calve_exposed GTest::gmock)

# Only the `asan` preset can link this. Elsewhere the target is what has it linted.
file(GLOB sources CONFIGURE_DEPENDS driver/*.cc)
add_library(calve_fuzz_driver OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(calve_fuzz_driver PRIVATE calve_fuzz_targets)
target_compile_options(calve_fuzz_driver PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=all>)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(calve_fuzz "${PROJECT_SOURCE_DIR}/tests/unit/support/predicates.cc")
  target_link_libraries(calve_fuzz PRIVATE calve_fuzz_driver calve_fuzz_targets)
  target_link_options(calve_fuzz PRIVATE -fsanitize=fuzzer)
endif()
