foreach(test base_test schema_codec_test perflib_consumer_test query_test repository_test)
  target_link_options(${test} PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
endforeach()
