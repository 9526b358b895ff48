add_executable(calve_simulate main.cc)
target_link_libraries(calve_simulate PRIVATE calve_private CLI11::CLI11)
target_include_directories(calve_simulate PRIVATE "${PROJECT_SOURCE_DIR}")
