# A part that finds perflua for itself, and keeps its counters in a library.
find_package(perflua 0.1 REQUIRED)

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/empty.c "typedef int nothing;\n")
foreach(kind STATIC OBJECT)
  add_library(${kind}_counters ${kind} ../provider.c)
  perflua_add_manifest(${kind}_counters ../hello.man PREFIX My)
  add_executable(${kind}_user ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_libraries(${kind}_user PRIVATE ${kind}_counters)
endforeach()
