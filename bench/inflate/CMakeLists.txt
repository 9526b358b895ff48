add_executable(calve_inflate main.cc)
target_include_directories(calve_inflate PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(calve_inflate PRIVATE libdeflate::libdeflate_shared)
