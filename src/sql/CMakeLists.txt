file(GLOB sources CONFIGURE_DEPENDS *.cc)

# A library of its own, so that the program can load it, and DuckDB, for `calve sql` alone.
add_library(calve_sql SHARED ${sources})
add_library(calve::sql ALIAS calve_sql)
set_target_properties(calve_sql PROPERTIES EXPORT_NAME sql)

calve_compile_by_folder(calve_sql)
calve_export_only(calve_sql public)
target_include_directories(calve_sql PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(calve_sql SYSTEM PRIVATE "${DUCKDB_INCLUDE_DIR}")
target_link_libraries(calve_sql PUBLIC calve PRIVATE calve_base "${DUCKDB_LIBRARY}" Threads::Threads)

if(TARGET calve_cli)
  add_dependencies(calve_cli calve_sql)
endif()
