cmake_minimum_required(VERSION 3.25)
project(bquant VERSION 0.1.0 LANGUAGES C CXX)

option(BQUANT_STATIC "Link MLIR and LLVM into the tools statically" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "bquant needs MLIR 22, but ${MLIR_DIR} is ${LLVM_VERSION}")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR}
     ${PROJECT_SOURCE_DIR}/cmake)
include(BQuant)

add_subdirectory(dialects)
bquant_add_subdirectories(lib)
bquant_add_subdirectories(tools)
bquant_add_subdirectories(. test)
