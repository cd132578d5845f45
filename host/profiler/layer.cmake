target_link_libraries(pl_profiler PUBLIC PkgConfig::JANSSON)
