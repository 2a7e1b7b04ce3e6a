bquant_add_library(BQuantRunner BQuantCheckpoint BQuantPipeline BQuantRuntime BQuantSim)
target_include_directories(BQuantRunner SYSTEM PRIVATE ${BQUANT_CUDA_INCLUDE_DIR}
                           ${BQUANT_VULKAN_INCLUDE_DIR})
