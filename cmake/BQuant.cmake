# Helpers for the project's own libraries and tools.

include(TableGen)
include(AddLLVM)
include(AddMLIR)

add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers -fno-exceptions
                    -ffunction-sections -fdata-sections)
if(BQUANT_FUZZ)
  add_compile_options(-g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR}/include)
# Generated code counts as a system header, so that lint passes over it.
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS}
                    ${LLVM_INCLUDE_DIRS})

# bquant_mlir stands for MLIR and LLVM, however they are linked.
add_library(bquant_mlir INTERFACE)
if(BQUANT_STATIC)
  # The imported static MLIR targets would pull in the shared LLVM.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  list(JOIN archives "," archives)
  target_link_libraries(bquant_mlir INTERFACE "$<LINK_GROUP:RESCAN,${archives}>"
                        -l:libz.a -l:libzstd.a)
  target_link_options(bquant_mlir INTERFACE -Wl,--gc-sections)
else()
  target_link_libraries(bquant_mlir INTERFACE MLIR LLVM)
endif()

# Adds each folder under `parent` that has a CMakeLists.txt.
function(bquant_add_subdirectories parent)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${parent}/CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Builds the sources under the current folder into a library that links ARGN.
function(bquant_add_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  target_compile_features(${name} PUBLIC cxx_std_20)
  string(REPLACE BQuant "" area ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${area})
  set_property(GLOBAL APPEND PROPERTY BQUANT_LIBRARIES ${name})
endfunction()

# Builds the sources of the current folder into a tool that links ARGN.
function(bquant_add_tool name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  if(SKBUILD)
    # Wheel.cmake links them into one program.
    add_library(${name} STATIC ${sources})
  else()
    add_executable(${name} ${sources})
    add_executable(BQuant::${name} ALIAS ${name})
  endif()
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_property(GLOBAL APPEND PROPERTY BQUANT_TOOLS ${name})
endfunction()
