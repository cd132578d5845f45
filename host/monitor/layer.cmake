find_file(PERFLUA_DYGRAPHS dygraph.min.js
          PATHS /usr/share/javascript/dygraphs /usr/local/share/javascript/dygraphs
          NO_DEFAULT_PATH DOC "dygraph.min.js, version 2, to embed in the web monitor")
if(NOT PERFLUA_DYGRAPHS)
  message(FATAL_ERROR "dygraphs was not found: install libjs-dygraphs, "
                      "or pass -DPERFLUA_DYGRAPHS=/path/to/dygraph.min.js")
endif()

set(page ${CMAKE_CURRENT_LIST_DIR}/page)
file(GLOB assets CONFIGURE_DEPENDS ${page}/*.html ${page}/*.css ${page}/*.js ${page}/*.svg)
list(APPEND assets ${PERFLUA_DYGRAPHS})
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/monitor_assets.c)
add_custom_command(OUTPUT ${embedded}
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DFILES=${assets}"
                           -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
                   DEPENDS ${assets} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
                   COMMENT "Embedding the web monitor's files"
                   VERBATIM)
target_sources(pl_monitor PRIVATE ${embedded})
target_link_libraries(pl_monitor PUBLIC m)
