# libperflua-host: the Lua host for other programs. The linker takes from pl_internal whichever
# layers it needs, and the list of exports keeps it from standing in for libperflua.
file(GLOB embed_sources CONFIGURE_DEPENDS embed/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/embed/exports.map)

add_library(perflua_host SHARED ${embed_sources})
set_target_properties(
  perflua_host PROPERTIES OUTPUT_NAME perflua-host LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                          VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                          LINK_DEPENDS ${exports})
target_include_directories(perflua_host INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(perflua_host PRIVATE pl_internal)
# Its signal handler and its threads may outlive a dlclose, so it is never unloaded.
target_link_options(perflua_host PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete
                                         LINKER:--as-needed)
if(NOT PERFLUA_SANITIZE)
  target_link_options(perflua_host PRIVATE LINKER:--no-undefined)
endif()
