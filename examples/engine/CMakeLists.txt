# A project of its own, built against an installed bquant:
#
#   cmake -S examples/engine -B engine -DCMAKE_PREFIX_PATH=<prefix> -DMODEL=<absolute path>.gguf
#   cmake --build engine
cmake_minimum_required(VERSION 3.25)
project(engine LANGUAGES CXX)

set(MODEL "" CACHE FILEPATH "The GGUF file to compile kernels for")
set(GPUS sm_80 sm_90a CACHE STRING "The targets to compile for")
if(NOT EXISTS "${MODEL}")
  message(FATAL_ERROR "set MODEL to a GGUF file")
endif()

find_package(BQuant 0.1 REQUIRED)
add_custom_command(OUTPUT model.mlir COMMAND BQuant::quant-import ${MODEL} -o model.mlir
                   DEPENDS ${MODEL} VERBATIM)
bquant_add_kernels(kernels SOURCES ${PROJECT_BINARY_DIR}/model.mlir TARGETS ${GPUS})

# The kernels need neither of these; the program does, to allocate memory.
set(cuda_roots $ENV{CUDA_HOME} /usr/local/cuda)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(CUDA_DRIVER cuda HINTS ${cuda_roots} PATH_SUFFIXES lib64/stubs REQUIRED)

add_executable(run-layer run-layer.cpp)
target_compile_features(run-layer PRIVATE cxx_std_20)
target_include_directories(run-layer SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(run-layer PRIVATE kernels ${CUDA_DRIVER})
set_target_properties(run-layer PROPERTIES SKIP_BUILD_RPATH ON)
