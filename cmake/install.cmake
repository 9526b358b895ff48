include(CMakePackageConfigHelpers)

# The installed program finds a shared libcalve beside it, and Arrow where the build found it.
set(calve_programs)
if(TARGET calve_cli)
  set(calve_programs calve_cli)
  file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET calve_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_libraries}")
  install(TARGETS calve_cli)
endif()
if(TARGET calve_sql)
  list(APPEND calve_programs calve_sql)
  get_filename_component(duckdb_folder "${DUCKDB_LIBRARY}" DIRECTORY)
  set_property(TARGET calve_sql APPEND PROPERTY INSTALL_RPATH "$ORIGIN" "${duckdb_folder}")
  install(TARGETS calve_sql EXPORT calve)
endif()
# Without the second, CMake pads the build's path with empty entries: the working directory.
set_target_properties(calve ${calve_programs} PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(calve PROPERTIES
  VERSION "${PROJECT_VERSION}" SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")

install(TARGETS calve EXPORT calve INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/calve" TYPE INCLUDE)

# Whoever links a static libcalve links its dependencies too. They are read from the list that the
# build used, so that the two cannot drift apart.
get_target_property(calve_library_type calve TYPE)
set(CALVE_FIND_DEPENDENCIES "find_dependency(Arrow)")
if(calve_library_type STREQUAL "STATIC_LIBRARY")
  file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake" packages REGEX "^find_package")
  list(TRANSFORM packages REPLACE "find_package\\((.*) REQUIRED\\)" "find_dependency(\\1)")
  list(JOIN packages "\n" CALVE_FIND_DEPENDENCIES)
endif()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/calve")
configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/calveConfig.cmake.in" calveConfig.cmake
  INSTALL_DESTINATION "${config_folder}")
write_basic_package_version_file(calveConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT calve FILE calveTargets.cmake NAMESPACE calve:: DESTINATION "${config_folder}")
install(FILES
  "${PROJECT_BINARY_DIR}/calveConfig.cmake" "${PROJECT_BINARY_DIR}/calveConfigVersion.cmake"
  DESTINATION "${config_folder}")
