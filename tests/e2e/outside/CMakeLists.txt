# Someone else's project, which install.test.mjs builds against an installed perflua.
cmake_minimum_required(VERSION 3.22)
project(outside C)

find_package(perflua 0.1 REQUIRED)

add_executable(shared_provider provider.c)
perflua_add_manifest(shared_provider hello.man PREFIX My)

add_executable(static_provider provider.c)
target_link_libraries(static_provider PRIVATE perflua::static)
perflua_add_manifest(static_provider hello.man PREFIX My)

add_executable(service service.c)
target_link_libraries(service PRIVATE perflua::host)

add_executable(hosting_provider provider.c)
target_link_libraries(hosting_provider PRIVATE perflua::host)
perflua_add_manifest(hosting_provider hello.man PREFIX My)

add_subdirectory(libraries)
