set(layers runtime format expr task io stream avro plan read catalog scan inspect output)
list(TRANSFORM layers APPEND "/*.cc" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
if(NOT CALVE_WITH_ORC)
  list(FILTER sources EXCLUDE REGEX "/read/orc/")
endif()

add_library(calve ${sources})
add_library(calve::calve ALIAS calve)
calve_compile_by_folder(calve)
target_compile_features(calve PUBLIC cxx_std_20)
target_compile_definitions(calve PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
target_include_directories(calve
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(calve
  PUBLIC Arrow::arrow_shared
  PRIVATE Parquet::parquet_shared CURL::libcurl fmt::fmt libdeflate::libdeflate_shared
          pugixml::pugixml roaring::roaring simdjson::simdjson unordered_dense::unordered_dense
          BZip2::BZip2 LibLZMA::LibLZMA Snappy::snappy zstd::libzstd_shared
          absl::time SQLite3::SQLite3 yaml-cpp::yaml-cpp
          OpenSSL::Crypto Threads::Threads "${AWS_CORE_LIBRARY}" "${AZURE_CORE_LIBRARY}"
          "${AZURE_IDENTITY_LIBRARY}")
if(CALVE_WITH_ORC)
  target_compile_definitions(calve PRIVATE CALVE_WITH_ORC)
  target_link_libraries(calve PRIVATE "${ORC_LIBRARY}")
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
if(CALVE_BUILD_CLI AND cli_sources)
  add_executable(calve_cli ${cli_sources})
  calve_compile_by_folder(calve_cli)
  set_target_properties(calve_cli PROPERTIES OUTPUT_NAME calve)
  target_include_directories(calve_cli PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(calve_cli PRIVATE calve CLI11::CLI11 fmt::fmt Threads::Threads)
endif()

if(CALVE_BUILD_SQL)
  add_subdirectory(sql)
endif()
