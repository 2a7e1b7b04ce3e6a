bquant_add_library(BQuantNVPTX BQuantKernelToLLVM BQuantSupport BQuantTargetTable)
if(SKBUILD)
  # From bquant/bin, where NVIDIA's wheels lie. libdevice is found beside ptxas.
  set(BQUANT_PTXAS ../../nvidia/cu13/bin/ptxas)
  set(BQUANT_LIBDEVICE "")
endif()
set_source_files_properties(Assembler.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_PTXAS="${BQUANT_PTXAS}")
set_source_files_properties(Libdevice.cpp PROPERTIES
                            COMPILE_DEFINITIONS BQUANT_LIBDEVICE="${BQUANT_LIBDEVICE}")
