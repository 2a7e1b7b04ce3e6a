# A project of its own, built against an installed bquant:
#
#   cmake -S examples/vulkan -B layer -DCMAKE_PREFIX_PATH=<prefix> -DMODEL=<absolute path>.gguf
#   cmake --build layer
cmake_minimum_required(VERSION 3.25)
project(layer LANGUAGES CXX)

set(MODEL "" CACHE FILEPATH "The GGUF file to compile kernels for")
if(NOT EXISTS "${MODEL}")
  message(FATAL_ERROR "set MODEL to a GGUF file")
endif()

find_package(BQuant 0.1 REQUIRED)
find_package(Vulkan 1.3 REQUIRED)
add_custom_command(OUTPUT shaders.mlir COMMAND BQuant::quant-import ${MODEL} -o shaders.mlir
                   DEPENDS ${MODEL} VERBATIM)
bquant_add_kernels(kernels SOURCES ${PROJECT_BINARY_DIR}/shaders.mlir TARGETS vulkan)

add_executable(record-layer record-layer.cpp)
target_compile_features(record-layer PRIVATE cxx_std_20)
target_link_libraries(record-layer PRIVATE kernels Vulkan::Vulkan)
