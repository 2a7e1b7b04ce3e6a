find_package(GTest REQUIRED)

# Each folder unit/<Area> becomes the binary <Area>Tests, which links the
# compiler and whatever an optional CMakeLists.txt there adds.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit
     unit/*.cpp)
list(TRANSFORM unit_sources REPLACE "/.*" "" OUTPUT_VARIABLE areas)
list(REMOVE_DUPLICATES areas)
set(unit_tests "")
foreach(area ${areas})
  file(GLOB sources unit/${area}/*.cpp)
  add_executable(${area}Tests EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${area}Tests PRIVATE BQuantPipeline GTest::gmock GTest::gtest_main)
  set_target_properties(${area}Tests PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/unit)
  list(APPEND unit_tests ${area}Tests)
endforeach()
bquant_add_subdirectories(unit)
add_subdirectory(fuzz)
add_subdirectory(mock-cuda)
add_subdirectory(plant-fault)

# The C++ examples are projects of their own. This puts them before the lint too.
include(BQuantKernels)
configure_file(Compatibility/Inputs/0.1/kernels.mlir model.mlir COPYONLY)
bquant_add_kernels(example-kernels SOURCES ${CMAKE_CURRENT_BINARY_DIR}/model.mlir
                   OPTIONS --function=rotate)
configure_file(Compatibility/Inputs/0.1/kernels.mlir shaders.mlir COPYONLY)
bquant_add_kernels(example-shaders SOURCES ${CMAKE_CURRENT_BINARY_DIR}/shaders.mlir TARGETS vulkan
                   OPTIONS --function=rotate)
add_library(example OBJECT EXCLUDE_FROM_ALL ../examples/engine/run-layer.cpp
                                            ../examples/vulkan/record-layer.cpp)
set_target_properties(example-kernels example-shaders PROPERTIES EXCLUDE_FROM_ALL ON SYSTEM ON)
target_compile_options(example PRIVATE -fexceptions)
target_include_directories(example SYSTEM PRIVATE ${BQUANT_CUDA_INCLUDE_DIR})
target_link_libraries(example PRIVATE example-kernels example-shaders)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(unit/lit.site.cfg.py.in unit/lit.site.cfg.py @ONLY)

get_property(tools GLOBAL PROPERTY BQUANT_TOOLS)
add_custom_target(test-depends DEPENDS ${tools} ${unit_tests} example mock-cuda plant-fault reference)
add_custom_target(check
  COMMAND ${Python3_EXECUTABLE} -c "import lit.main; lit.main.main()" -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS test-depends USES_TERMINAL VERBATIM)
