# The llama.cpp plugin. scripts/build-llama runs this.
#
#   LLAMA_BUILD         the folder that llama.cpp was built in
#   BQUANT_BUILD        the folder that bquant was built in
#   BQUANT_LLAMA_TESTS  whether a mock takes the place of llama.cpp's CUDA back end

cmake_minimum_required(VERSION 3.25)
project(bquant-llama LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)

load_cache(${LLAMA_BUILD} READ_WITH_PREFIX llama_ llama.cpp_SOURCE_DIR GGML_CUDA CMAKE_CUDA_COMPILER
           CMAKE_CXX_COMPILER CUDAToolkit_BIN_DIR)
set(llama_source ${llama_llama.cpp_SOURCE_DIR})
set(llama_libraries ${LLAMA_BUILD}/bin)
if(NOT EXISTS ${llama_libraries}/libggml-base.so OR NOT (llama_GGML_CUDA OR BQUANT_LLAMA_TESTS))
  message(FATAL_ERROR "${LLAMA_BUILD} must hold a finished build of llama.cpp with "
                      "-DGGML_CUDA=ON -DBUILD_SHARED_LIBS=ON")
endif()
set(ggml_headers ${llama_source}/ggml/include ${llama_source}/ggml/src ${LLAMA_BUILD}/ggml/src)
include_directories(SYSTEM ${ggml_headers} ${llama_source}/include ${PROJECT_BINARY_DIR})
include_directories(. ../include)
link_directories(${llama_libraries})

add_library(ggml-bquant MODULE Backend.cpp Build.cpp Call.cpp Formulas.cpp FunctionText.cpp
            Groups.cpp Kernels.cpp Log.cpp Nodes.cpp Planner.cpp Plugin.cpp Stream.cpp
            TextBuilder.cpp Trial.cpp BuildIds.inc)

if(BQUANT_LLAMA_TESTS)
  add_subdirectory(../test/Llama/Inputs tests)
else()
  # ggml-cuda's structs depend on how it was compiled.
  file(STRINGS ${LLAMA_BUILD}/compile_commands.json command REGEX "\"command\".*/ggml-cuda\\.cu ")
  string(REGEX MATCHALL "-DGGML_[A-Z0-9_]+(=[0-9]+)?" definitions "${command}")
  list(TRANSFORM ggml_headers PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT CudaInternals.o
    COMMAND ${llama_CMAKE_CUDA_COMPILER} -ccbin ${llama_CMAKE_CXX_COMPILER} -std=c++17 -O2 -w
            -arch=sm_80 -Xcompiler=-fPIC,-fvisibility=hidden ${definitions} ${includes}
            -c ${PROJECT_SOURCE_DIR}/CudaInternals.cu -o CudaInternals.o
    DEPENDS CudaInternals.cu CudaInternals.h ${llama_libraries}/libggml-cuda.so VERBATIM)
  set(CUDAToolkit_ROOT ${llama_CUDAToolkit_BIN_DIR}/..)
  find_package(CUDAToolkit REQUIRED)
  target_sources(ggml-bquant PRIVATE CudaInternals.o)
  target_link_libraries(ggml-bquant PRIVATE CUDA::cuda_driver CUDA::cudart)
  set(cuda_backend ${llama_libraries}/libggml-cuda.so)
endif()

add_custom_command(
  OUTPUT BuildIds.inc
  COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} -DBASE=${llama_libraries}/libggml-base.so
          -DCUDA=${cuda_backend} -DOUTPUT=BuildIds.inc -P ${PROJECT_SOURCE_DIR}/WriteBuildIds.cmake
  DEPENDS ${llama_libraries}/libggml-base.so ${cuda_backend} VERBATIM)
target_compile_definitions(ggml-bquant PRIVATE BQUANT_COMPILER="${BQUANT_BUILD}/bin/quant-compile")
target_link_libraries(ggml-bquant PRIVATE ${BQUANT_BUILD}/lib/Cache/libBQuantCache.a
                      ${BQUANT_BUILD}/lib/Runtime/libBQuantRuntime.a ggml ggml-base)
# ggml's devices come to point into the plugin, and must find the ggml that is running.
target_link_options(ggml-bquant PRIVATE -Wl,-z,nodelete,-z,defs,--exclude-libs,ALL)
set_target_properties(ggml-bquant PROPERTIES SKIP_BUILD_RPATH ON)

add_executable(quant-llama-prepare prepare.cpp)
target_compile_definitions(quant-llama-prepare PRIVATE BQUANT_LLAMA_LIBRARIES="${llama_libraries}")
target_link_libraries(quant-llama-prepare PRIVATE llama ggml ggml-base)
target_link_options(quant-llama-prepare PRIVATE -Wl,--allow-shlib-undefined)
