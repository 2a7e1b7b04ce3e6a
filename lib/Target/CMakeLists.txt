bquant_add_library(BQuantTarget BQuantGpuIR)
set_source_files_properties(Assembler.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_PTXAS="${BQUANT_PTXAS}")
