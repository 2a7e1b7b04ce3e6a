bquant_add_library(BQuantRuntime ${CMAKE_DL_LIBS})
target_sources(BQuantRuntime PRIVATE cuda.c launcher.c vulkan.c vulkan_buffer.c vulkan_device.c)
target_include_directories(BQuantRuntime SYSTEM PRIVATE ${BQUANT_VULKAN_INCLUDE_DIR})
