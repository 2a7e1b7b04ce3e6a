find_path(BQUANT_CUTE_INCLUDE_DIR cute/layout.hpp REQUIRED
          HINTS ${BQUANT_CUDA_WHEEL_DIR}/../../cutlass_library/source/include)
target_include_directories(CodegenTests SYSTEM PRIVATE ${BQUANT_CUTE_INCLUDE_DIR}
                           ${BQUANT_CUDA_INCLUDE_DIR} ${BQUANT_CUDA_INCLUDE_DIR}/cccl)
target_include_directories(CodegenTests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(CodegenTests PRIVATE BQuantPipeline BQuantSim)
