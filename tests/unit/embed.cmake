# It tests the shared library as a program sees it.
target_link_libraries(embed_test PRIVATE perflua_host)
