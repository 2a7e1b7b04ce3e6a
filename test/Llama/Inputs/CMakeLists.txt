# Part of llama/CMakeLists.txt: what stands in for a card, and the programs that tests run.

load_cache(${BQUANT_BUILD} READ_WITH_PREFIX "" BQUANT_CUDA_INCLUDE_DIR)
add_library(mock-cuda INTERFACE)
target_include_directories(mock-cuda SYSTEM INTERFACE ${BQUANT_CUDA_INCLUDE_DIR})
target_link_libraries(mock-cuda INTERFACE ${BQUANT_BUILD}/test/mock-cuda/libcuda.so)

# The second differs only in its build id.
foreach(name mock-backend other-backend)
  add_library(${name} SHARED MockBackend.cpp)
  target_link_libraries(${name} PRIVATE mock-cuda ggml ggml-base ggml-cpu)
endforeach()
target_link_options(other-backend PRIVATE -Wl,--build-id=0x0123)
set(cuda_backend $<TARGET_FILE:mock-backend> PARENT_SCOPE)
target_sources(ggml-bquant PRIVATE MockInternals.cpp)
target_link_libraries(ggml-bquant PRIVATE mock-cuda)

foreach(name decode groups)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE llama ggml ggml-base)
endforeach()
