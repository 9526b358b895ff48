file(GLOB sources CONFIGURE_DEPENDS *.cc)

# DuckDB's C++ interface changes with each release, so the code is compiled for each.
function(calve_add_sql_for release)
  set(objects calve_sql_objects_${release})
  add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${sources})
  calve_compile_by_folder(${objects})
  target_include_directories(${objects} SYSTEM PRIVATE "${CALVE_DUCKDB_DIR}/${release}/include")
  target_link_libraries(${objects} PUBLIC calve calve_base OpenSSL::Crypto Threads::Threads)

  # It takes DuckDB's symbols from the process that loads it.
  set(library calve_duckdb_${release})
  add_library(${library} SHARED EXCLUDE_FROM_ALL)
  target_link_libraries(${library} PRIVATE ${objects})
  calve_export_only(${library} entry_points ALLOW_UNDEFINED)

  # Laid out as DuckDB's repositories of extensions are.
  set(place "duckdb/v${release}/linux_amd64")
  set(loader calve_loader_${release})
  add_library(${loader} MODULE EXCLUDE_FROM_ALL loader/loader.cc)
  set_target_properties(${loader} PROPERTIES PREFIX "" OUTPUT_NAME calve
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${place}")
  set_property(TARGET ${loader} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../..")
  set(is_own "$<STREQUAL:${release},${CALVE_OWN_DUCKDB_RELEASE}>")
  target_compile_definitions(${loader} PRIVATE
    CALVE_LIBRARY="$<TARGET_FILE_NAME:${library}>"
    CALVE_LIBRARY_WITH_DUCKDB="$<${is_own}:libcalve_sql.so>"
    CALVE_OWN_DUCKDB_RELEASE="${CALVE_OWN_DUCKDB_RELEASE}")
  target_link_libraries(${loader} PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(${loader} ${library})
  add_dependencies(calve_duckdb_releases ${loader})
  if(NOT release STREQUAL CALVE_OWN_DUCKDB_RELEASE)
    set_target_properties(${objects} ${loader} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()

  install(TARGETS ${library} OPTIONAL)
  install(TARGETS ${loader} DESTINATION "${CMAKE_INSTALL_LIBDIR}/${place}" OPTIONAL)
endfunction()

# Only packages need every release.
add_custom_target(calve_duckdb_releases)
foreach(release IN LISTS CALVE_DUCKDB_RELEASES)
  calve_add_sql_for(${release})
endforeach()

# A library of its own, so that the program can load it, and DuckDB, for `calve sql` alone.
add_library(calve_sql SHARED $<TARGET_OBJECTS:calve_sql_objects_${CALVE_OWN_DUCKDB_RELEASE}>)
add_library(calve::sql ALIAS calve_sql)
set(libduckdb_folder "${CALVE_DUCKDB_DIR}/${CALVE_OWN_DUCKDB_RELEASE}/lib")
set_target_properties(calve_sql PROPERTIES
  EXPORT_NAME sql INSTALL_RPATH "${libduckdb_folder};${CMAKE_INSTALL_RPATH}")
calve_export_only(calve_sql public)
target_link_libraries(calve_sql
  PUBLIC calve PRIVATE calve_base "${libduckdb_folder}/libduckdb.so" OpenSSL::Crypto Threads::Threads)
if(TARGET calve_cli)
  add_dependencies(calve_cli calve_sql)
endif()

if(TARGET calve_python)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(repository "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/duckdb")
  add_custom_command(OUTPUT "${repository}/key.txt"
    COMMAND Python::Interpreter -m tools.package.extension "${repository}" "${PROJECT_VERSION}"
    DEPENDS calve_loader_${CALVE_OWN_DUCKDB_RELEASE} "${PROJECT_SOURCE_DIR}/tools/package/extension.py"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
  add_custom_target(calve_extension DEPENDS "${repository}/key.txt")
  add_dependencies(calve_python calve_extension)
  file(CREATE_LINK "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}" "${PROJECT_BINARY_DIR}/python/calve/lib" SYMBOLIC)
endif()
