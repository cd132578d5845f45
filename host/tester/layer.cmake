file(GLOB modules CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.lua)
perflua_embed(pl_tester pl_tester_modules ${modules})
