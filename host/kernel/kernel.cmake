# The module's sources are always installed, for DKMS. Building it here is for working on it.
set(stage ${CMAKE_CURRENT_LIST_DIR}/stage.sh)
install(CODE "
  set(tree \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/src/perflua-${PROJECT_VERSION}\")
  message(STATUS \"Installing: \${tree}\")
  execute_process(COMMAND \"${stage}\" \"\${tree}\" COMMAND_ERROR_IS_FATAL ANY)")

option(PERFLUA_KERNEL_MODULE "Build the Linux module, as kernel/perflua.ko" OFF)
if(NOT PERFLUA_KERNEL_MODULE)
  return()
endif()

set(PERFLUA_KERNEL_HEADERS /lib/modules/${CMAKE_HOST_SYSTEM_VERSION}/build
    CACHE PATH "The build folder of the kernel that the module is for")
if(NOT EXISTS ${PERFLUA_KERNEL_HEADERS}/Makefile)
  message(FATAL_ERROR "There are no kernel headers in ${PERFLUA_KERNEL_HEADERS}. "
                      "Install them, or set PERFLUA_KERNEL_HEADERS.")
endif()
find_program(GNU_MAKE NAMES gmake make REQUIRED)

add_custom_target(kernel_module ALL
  COMMAND ${stage} ${PROJECT_BINARY_DIR}/kernel
  COMMAND ${GNU_MAKE} -s -C ${PERFLUA_KERNEL_HEADERS} M=${PROJECT_BINARY_DIR}/kernel modules
  COMMENT "Building kernel/perflua.ko"
  VERBATIM)
