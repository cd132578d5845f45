# The device's request handling, built for user space so that the sanitizers see it.
add_library(pl_kernel_session OBJECT ${PROJECT_SOURCE_DIR}/host/kernel/session.c)
target_link_libraries(pl_kernel_session PUBLIC pl_common)
target_link_libraries(pcw_test PRIVATE pl_kernel_session)
target_link_libraries(pcw_session_test PRIVATE pl_kernel_session)
target_link_options(pcw_session_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
