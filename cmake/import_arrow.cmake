# Defines Arrow's usual targets for a copy that has no CMake package, as pyarrow's has none.
function(calve_import_arrow include_folder library_folder)
  set(targets Arrow::arrow_shared Parquet::parquet_shared ArrowFlight::arrow_flight_shared)
  set(names arrow parquet arrow_flight)
  foreach(target name IN ZIP_LISTS targets names)
    file(GLOB library "${library_folder}/lib${name}.so.[0-9][0-9][0-9][0-9]")
    if(NOT library)
      message(FATAL_ERROR "There is no lib${name} in ${library_folder}")
    endif()
    get_filename_component(soname "${library}" NAME)
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${library}" IMPORTED_SONAME "${soname}"
      INTERFACE_INCLUDE_DIRECTORIES "${include_folder}")
    if(NOT name STREQUAL "arrow")
      target_link_libraries(${target} INTERFACE Arrow::arrow_shared)
    endif()
  endforeach()
endfunction()
