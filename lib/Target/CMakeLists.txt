bquant_add_library(BQuantTarget BQuantGpuIR BQuantSupport)
set_source_files_properties(Assembler.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_PTXAS="${BQUANT_PTXAS}")
set_source_files_properties(Libdevice.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_LIBDEVICE="${BQUANT_LIBDEVICE}")
