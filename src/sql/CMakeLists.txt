file(GLOB sources CONFIGURE_DEPENDS *.cc)

# A shared library, so that the program can load it, and DuckDB, for `calve sql` alone. It holds no
# copy of a static libcalve: it uses the one in whatever program links or loads it.
add_library(calve_sql SHARED ${sources})
add_library(calve::sql ALIAS calve_sql)
set_target_properties(calve_sql PROPERTIES EXPORT_NAME sql VISIBILITY_INLINES_HIDDEN ON)

calve_compile_by_folder(calve_sql)
target_include_directories(calve_sql
  PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_include_directories(calve_sql SYSTEM PRIVATE "${DUCKDB_INCLUDE_DIR}")
# DuckDB comes first, since most symbols are looked up in it when the library is loaded.
target_link_libraries(calve_sql
  PRIVATE "${DUCKDB_LIBRARY}" Arrow::arrow_shared fmt::fmt Threads::Threads)
target_link_libraries(calve_sql INTERFACE calve "${DUCKDB_LIBRARY}")
if(BUILD_SHARED_LIBS)
  target_link_libraries(calve_sql PRIVATE calve)
endif()

if(TARGET calve_cli)
  add_dependencies(calve_cli calve_sql)
  target_compile_definitions(calve_cli PRIVATE CALVE_SQL_LIBRARY="$<TARGET_FILE_NAME:calve_sql>")
  target_link_libraries(calve_cli PRIVATE ${CMAKE_DL_LIBS})
  # The library is bound deeply, so it would not see the program's copy of a system variable.
  target_compile_options(calve_cli PRIVATE -fPIC)
  target_link_options(calve_cli PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:-z,nocopyreloc>")
  set_target_properties(calve_cli PROPERTIES
    ENABLE_EXPORTS ON LINK_LIBRARY_OVERRIDE_calve WHOLE_ARCHIVE)
endif()
