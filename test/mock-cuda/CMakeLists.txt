add_library(mock-cuda SHARED EXCLUDE_FROM_ALL Devices.cpp Kernels.cpp Streams.cpp)
target_link_libraries(mock-cuda PRIVATE BQuantSim)
target_include_directories(mock-cuda SYSTEM PRIVATE ${BQUANT_CUDA_INCLUDE_DIR})
set_target_properties(mock-cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
