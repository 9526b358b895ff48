include(CMakePackageConfigHelpers)

install(TARGETS calve EXPORT calve INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/calve" TYPE INCLUDE)
if(TARGET calve_cli)
  install(TARGETS calve_cli)
endif()
foreach(front_end IN ITEMS calve_flight calve_sql)
  if(TARGET ${front_end})
    install(TARGETS ${front_end} EXPORT calve)
  endif()
endforeach()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/calve")
# No CMake package would lead a user to pyarrow's Arrow, so it is installed too.
if(CALVE_PYARROW_DIR)
  foreach(part IN ITEMS Arrow::arrow_shared Parquet::parquet_shared ArrowFlight::arrow_flight_shared)
    install(FILES "$<TARGET_FILE:${part}>" TYPE LIB)
  endforeach()
  install(DIRECTORY "${CALVE_PYARROW_DIR}/include/arrow" "${CALVE_PYARROW_DIR}/include/parquet"
          TYPE INCLUDE PATTERN python EXCLUDE)
  install(FILES "${CMAKE_CURRENT_LIST_DIR}/import_arrow.cmake" DESTINATION "${config_folder}")
endif()

configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/calveConfig.cmake.in" calveConfig.cmake
  INSTALL_DESTINATION "${config_folder}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
# Before 1.0 each minor version may change the API, and has a soname of its own.
write_basic_package_version_file(calveConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT calve FILE calveTargets.cmake NAMESPACE calve:: DESTINATION "${config_folder}")
install(FILES
  "${PROJECT_BINARY_DIR}/calveConfig.cmake" "${PROJECT_BINARY_DIR}/calveConfigVersion.cmake"
  DESTINATION "${config_folder}")
