find_file(PERFLUA_DYGRAPHS dygraph.min.js
          PATHS /usr/share/javascript/dygraphs /usr/local/share/javascript/dygraphs
          NO_DEFAULT_PATH DOC "dygraph.min.js, version 2, to embed in the web monitor")
if(NOT PERFLUA_DYGRAPHS)
  message(FATAL_ERROR "dygraphs was not found: install libjs-dygraphs, "
                      "or pass -DPERFLUA_DYGRAPHS=/path/to/dygraph.min.js")
endif()

set(page ${CMAKE_CURRENT_LIST_DIR}/page)
file(GLOB assets CONFIGURE_DEPENDS ${page}/*.html ${page}/*.css ${page}/*.js ${page}/*.svg)
perflua_embed(pl_monitor pl_assets ${assets} ${PERFLUA_DYGRAPHS})
target_link_libraries(pl_monitor PUBLIC m)
