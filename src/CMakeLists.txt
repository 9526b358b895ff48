set(layers runtime format encryption expr task io stream avro plan read catalog scan inspect changes check output)
list(TRANSFORM layers APPEND "/*.cc" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/src/(catalog/postgres|catalog/sqlite|io/curl|io/sdk|read/orc)/[^/]*$")

# pyarrow's libparquet exports its own copies of simdjson and OpenSSL, so ours must load before it.
add_library(calve_parquet INTERFACE)
target_link_libraries(calve_parquet INTERFACE Parquet::parquet_shared)
set(first "$<TARGET_FILE:simdjson::simdjson>,$<TARGET_FILE:OpenSSL::Crypto>")
target_link_options(calve_parquet INTERFACE "LINKER:--push-state,--no-as-needed,${first},--pop-state")

# Holds no state, so the library, its modules and the front ends each link what they use of it.
file(GLOB base_sources CONFIGURE_DEPENDS base/*.cc)
add_library(calve_base STATIC ${base_sources})
set_target_properties(calve_base PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(calve_base
  PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(calve_base PUBLIC Arrow::arrow_shared fmt::fmt PRIVATE simdjson::simdjson)

add_library(calve_dependencies INTERFACE)
target_include_directories(calve_dependencies
  INTERFACE "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(calve_dependencies
  INTERFACE Arrow::arrow_shared calve_base libdeflate::libdeflate_shared
            pugixml::pugixml roaring::roaring simdjson::simdjson unordered_dense::unordered_dense
            BZip2::BZip2 LibLZMA::LibLZMA Snappy::snappy zstd::libzstd_shared
            absl::strings absl::time yaml-cpp::yaml-cpp
            OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS} calve_parquet)

# Code that touches no single row is optimised less, which saves a third of its compile time.
set(lightly "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O1>")
set(light_folders "catalog|catalog/[^/]*|inspect|io/(azure|gcs|kms)")
set(light_options "${lightly}")
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  # These parse no fuzzed bytes, and compile several times faster so.
  set(light_folders "changes|check|inspect|io|io/[^/]*|output|runtime|scan|stream")
  set(light_options -O0 -fno-sanitize=fuzzer-no-link)
endif()
set(light_sources ${sources})
list(FILTER light_sources INCLUDE REGEX "/src/(${light_folders})/[^/]*$")
list(REMOVE_ITEM sources ${light_sources})
add_library(calve_light OBJECT ${light_sources})
calve_compile_by_folder(calve_light)
target_compile_definitions(calve_light PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
target_compile_options(calve_light PRIVATE ${light_options})
target_link_libraries(calve_light PRIVATE calve_dependencies)
set(objects $<TARGET_OBJECTS:calve> $<TARGET_OBJECTS:calve_light>)

# Always shared: the front ends link it, and a process must hold one copy.
add_library(calve SHARED ${sources})
add_library(calve::calve ALIAS calve)
calve_compile_by_folder(calve)
calve_export_only(calve public)
set_target_properties(calve PROPERTIES
  VERSION "${PROJECT_VERSION}" SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
target_compile_features(calve PUBLIC cxx_std_20)
target_compile_definitions(calve PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
target_include_directories(calve PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(calve
  PUBLIC Arrow::arrow_shared
  PRIVATE calve_dependencies calve_light)
# Calls within the library need no look-up when it is loaded.
target_link_options(calve PRIVATE LINKER:-Bsymbolic-functions)
if(NOT CALVE_PYARROW_DIR)
  # A linker with a sysroot, as conda's has, does not follow an rpath to what these libraries need.
  target_link_options(calve INTERFACE "LINKER:-rpath-link,$<TARGET_FILE_DIR:Arrow::arrow_shared>")
endif()

# The same code with every symbol exported, for tests and fuzzers to link in its place.
add_library(calve_exposed SHARED EXCLUDE_FROM_ALL ${objects})
target_link_libraries(calve_exposed PUBLIC calve_dependencies)

# A module takes its own copy of the private functions that it calls: see runtime/module.h.
add_library(calve_private STATIC ${objects})
target_link_libraries(calve_private PUBLIC calve_dependencies)
add_custom_target(calve_modules)
function(calve_add_module name pattern)
  file(GLOB sources CONFIGURE_DEPENDS "${pattern}")
  add_library(calve_${name} MODULE ${sources})
  calve_compile_by_folder(calve_${name})
  target_compile_definitions(calve_${name} PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(calve_${name} PRIVATE ${ARGN} calve_private)
  calve_export_only(calve_${name} entry_points)
  if(NOT name MATCHES "curl|orc")
    target_compile_options(calve_${name} PRIVATE ${lightly})
  endif()
  add_dependencies(calve_modules calve_${name})
  install(TARGETS calve_${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endfunction()
calve_add_module(curl io/curl/*.cc CURL::libcurl)
calve_add_module(sqlite catalog/sqlite/*.cc SQLite3::SQLite3)
if(CALVE_WITH_POSTGRES)
  calve_add_module(postgres catalog/postgres/*.cc PostgreSQL::PostgreSQL)
endif()
if(CALVE_WITH_AWS_SDK)
  calve_add_module(aws io/sdk/aws*.cc "${AWS_S3_LIBRARY}" "${AWS_STS_LIBRARY}" "${AWS_CORE_LIBRARY}"
                   "${AWS_CRT_LIBRARY}" "${AWS_AUTH_LIBRARY}"
                   "${AWS_SDKUTILS_LIBRARY}" "${AWS_COMMON_LIBRARY}")
endif()
if(CALVE_WITH_AZURE_SDK)
  calve_add_module(azure io/sdk/azure.cc "${AZURE_CORE_LIBRARY}" "${AZURE_IDENTITY_LIBRARY}")
endif()
if(CALVE_WITH_ORC)
  calve_add_module(orc read/orc/*.cc "${ORC_LIBRARY}")
endif()

if(CALVE_BUILD_CLI)
  file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
  add_executable(calve_cli ${cli_sources})
  calve_compile_by_folder(calve_cli)
  set_target_properties(calve_cli PROPERTIES OUTPUT_NAME calve)
  target_compile_definitions(calve_cli
    PRIVATE CALVE_VERSION="${PROJECT_VERSION}" CALVE_TO_LIBRARIES="${CALVE_TO_LIBRARIES}")
  target_include_directories(calve_cli PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(calve_cli
    PRIVATE calve calve_base CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(calve_cli calve_modules)
  if(CALVE_BUILD_SQL)
    add_library(calve_shell MODULE cli/editor/libedit_editor.cc)
    target_include_directories(calve_shell SYSTEM PRIVATE "${EDIT_INCLUDE_DIR}")
    target_link_libraries(calve_shell PRIVATE calve_base "${EDIT_LIBRARY}" "${TINFO_LIBRARY}")
    calve_export_only(calve_shell entry_points)
    add_dependencies(calve_cli calve_shell)
    install(TARGETS calve_shell DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  endif()

  # The same for the wheel's `calve sql`, which has to run inside the Python that has DuckDB.
  set_target_properties(calve_cli PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(calve_cli PRIVATE -fPIC ${lightly})
  add_library(calve_program MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:calve_cli>)
  target_link_libraries(calve_program PRIVATE $<TARGET_PROPERTY:calve_cli,LINK_LIBRARIES>)
  target_link_options(calve_program PRIVATE LINKER:--defsym=calve_main=main)
  calve_export_only(calve_program entry_points)
  install(TARGETS calve_program DESTINATION "${CMAKE_INSTALL_LIBDIR}" OPTIONAL)
endif()

if(CALVE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(CALVE_BUILD_FLIGHT)
  add_subdirectory(flight)
endif()
if(CALVE_BUILD_SQL)
  add_subdirectory(sql)
endif()
