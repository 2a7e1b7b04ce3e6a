find_path(BQUANT_CUTE_INCLUDE_DIR cute/layout.hpp REQUIRED
          HINTS ${BQUANT_CUDA_WHEEL_DIR}/../../cutlass_library/source/include)
target_include_directories(ScheduleTests SYSTEM PRIVATE ${BQUANT_CUTE_INCLUDE_DIR}
                           ${BQUANT_CUDA_INCLUDE_DIR} ${BQUANT_CUDA_INCLUDE_DIR}/cccl)
target_link_libraries(ScheduleTests PRIVATE BQuantSim)
