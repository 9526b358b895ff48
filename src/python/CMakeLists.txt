find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# With nanobind's runtime in a package of its own, one module serves every Python from 3.11 on.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(calve_python
  BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11
  BACKEND_PYPI nanobind_backend # It becomes a macro, in which clang-tidy takes a dash for a minus.
  NB_SUPPRESS_WARNINGS ${sources})
calve_compile_by_folder(calve_python)
target_include_directories(calve_python PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(calve_python PRIVATE calve calve_base Threads::Threads)
add_dependencies(calve_python calve_modules)
if(CALVE_BUILD_FLIGHT)
  add_dependencies(calve_python calve_flight)
endif()

# An importable package: the module, among links to the Python sources.
set(package "${PROJECT_BINARY_DIR}/python/calve")
set_target_properties(calve_python PROPERTIES
  OUTPUT_NAME _calve LIBRARY_OUTPUT_DIRECTORY "${package}")
set_property(TARGET calve_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../${CMAKE_INSTALL_LIBDIR}")
file(MAKE_DIRECTORY "${package}")
file(GLOB python_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/calve/*.*")
list(APPEND python_files "${PROJECT_SOURCE_DIR}/python/calve/ray")
foreach(file IN LISTS python_files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
endforeach()
