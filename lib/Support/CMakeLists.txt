bquant_add_library(BQuantSupport bquant_mlir)
set_source_files_properties(Tool.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_VERSION="${PROJECT_VERSION}")
