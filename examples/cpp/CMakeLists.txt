cmake_minimum_required(VERSION 3.25)
project(count_rows LANGUAGES CXX)

find_package(calve 0.1 REQUIRED)

add_executable(count_rows count_rows.cc)
target_link_libraries(count_rows PRIVATE calve::calve)
