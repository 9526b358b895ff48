find_package(Threads REQUIRED)
find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
if(Arrow_VERSION VERSION_LESS 23)
  message(FATAL_ERROR "calve needs Arrow 23 or later; found ${Arrow_VERSION}")
endif()

find_package(BZip2 REQUIRED)
find_package(CURL 8.14 REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(libdeflate REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(roaring REQUIRED)
find_package(simdjson REQUIRED)
find_package(Snappy REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(unordered_dense REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(zstd REQUIRED)

# The name that CMake gives this target from 4.3 on.
if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

# The AWS credential chain reaches us through Arrow, but its types are the SDK's.
find_library(AWS_CORE_LIBRARY aws-cpp-sdk-core REQUIRED)
# Azure's chain. Arrow's own Azure support loads both libraries already.
find_library(AZURE_CORE_LIBRARY azure-core REQUIRED)
find_library(AZURE_IDENTITY_LIBRARY azure-identity REQUIRED)

if(CALVE_WITH_ORC)
  find_library(ORC_LIBRARY orc REQUIRED)
endif()
if(CALVE_BUILD_CLI)
  find_package(CLI11 REQUIRED)
endif()
if(CALVE_BUILD_SQL)
  # The headers are those of src/include in DuckDB's source, of the library's very release.
  find_library(DUCKDB_LIBRARY duckdb REQUIRED)
  find_path(DUCKDB_INCLUDE_DIR duckdb/function/table_function.hpp
            PATH_SUFFIXES duckdb-source REQUIRED)
endif()
if(CALVE_BUILD_TESTS)
  find_package(GTest REQUIRED)
endif()
