# A plugin must share one copy of MLIR with the program that loads it.
if(NOT BQUANT_STATIC)
  add_library(BQuantPlugin MODULE Plugin.cpp)
  target_link_libraries(BQuantPlugin PRIVATE BQuantPipeline)
  set_target_properties(BQuantPlugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY
                                                          ${PROJECT_BINARY_DIR}/lib)
endif()
