# Compiles each folder of a target's sources as one translation unit. Most of a file's time goes to
# the headers that its neighbours include too, so this more than halves a cold build or lint. Names
# that are private to a file must therefore be unique in its folder.
function(calve_compile_by_folder target)
  if(NOT CALVE_UNITY_BUILD)
    return()
  endif()
  # With relative paths in the generated files, checkouts share their ccache entries.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  # GCC takes an included source for a header, whose private types would differ between its users.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()
