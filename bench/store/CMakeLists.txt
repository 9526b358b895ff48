add_executable(calve_store connection.cc listing.cc main.cc request.cc store.cc)
target_include_directories(calve_store PRIVATE "${PROJECT_SOURCE_DIR}/bench")
target_link_libraries(calve_store PRIVATE fmt::fmt OpenSSL::SSL pugixml::pugixml Threads::Threads)
