# Which symbols the libraries export. Export macros would leave the standard library's templates
# exported, so the linker decides.

# The public API is whatever a public header names directly in the namespace calve. Each layer has
# a namespace of its own, and no public header names the helpers of src/base.
function(calve_write_public_symbols script)
  file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/calve/*.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  foreach(header IN LISTS headers)
    file(READ "${header}" text)
    string(REGEX REPLACE "//[^\n]*" "" text "${text}")
    string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${text}")
    list(APPEND names ${words})
  endforeach()
  list(FILTER names INCLUDE REGEX "^[A-Z]")
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  # Mangled, since a template's readable name starts with its return type. These are the operators.
  set(patterns "_ZN5calve[a-z]*;\n")
  foreach(name IN LISTS names)
    string(LENGTH "${name}" length)
    # Functions, methods with qualifiers, and a class's virtual table and type information.
    foreach(kind IN ITEMS N N[KRO] NK[RO] T[VIS]N)
      string(APPEND patterns "_Z${kind}5calve${length}${name}*;\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: calve_*;\n${patterns}local: *; };\n")
endfunction()

calve_write_public_symbols("${PROJECT_BINARY_DIR}/public.map")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/entry_points.map"
     CONTENT "{ global: calve_*; local: *; };\n")

# `symbols` is `public`, or `entry_points` for the C functions alone. ALLOW_UNDEFINED may follow.
function(calve_export_only target symbols)
  set(script "${PROJECT_BINARY_DIR}/${symbols}.map")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" LINKER:--gc-sections)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
  # The use of another library's private symbol then fails here, and not when it is called. Clang
  # leaves a sanitizer's symbols to the program.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT "ALLOW_UNDEFINED" IN_LIST ARGN)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
