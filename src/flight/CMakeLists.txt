file(GLOB sources CONFIGURE_DEPENDS *.cc)

# A library of its own, so that the program loads it, and gRPC, only to serve or to reach a server.
add_library(calve_flight SHARED ${sources})
add_library(calve::flight ALIAS calve_flight)
set_target_properties(calve_flight PROPERTIES EXPORT_NAME flight)

calve_compile_by_folder(calve_flight)
target_compile_options(calve_flight PRIVATE ${lightly})
calve_export_only(calve_flight public)
target_include_directories(calve_flight PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(calve_flight
  PUBLIC calve
  PRIVATE calve_base ArrowFlight::arrow_flight_shared OpenSSL::Crypto Threads::Threads)

if(TARGET calve_cli)
  add_dependencies(calve_cli calve_flight)
endif()
