bquant_add_library(BQuantNVPTX BQuantKernelToLLVM BQuantSupport)
set_source_files_properties(Assembler.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_PTXAS="${BQUANT_PTXAS}")
set_source_files_properties(Libdevice.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_LIBDEVICE="${BQUANT_LIBDEVICE}")
