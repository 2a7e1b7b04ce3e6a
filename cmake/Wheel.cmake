# What the Python wheel holds: one program for all tools, the C headers and the CMake package.
# Everything goes into the folder of the Python package. Include it after the tools.

get_property(tools GLOBAL PROPERTY BQUANT_TOOLS)
set(declarations "")
set(calls "")
set(imports "")
foreach(tool ${tools})
  string(MAKE_C_IDENTIFIER ${tool}_main function)
  target_compile_definitions(${tool} PRIVATE main=${function})
  string(APPEND declarations "int ${function}(int, char **);\n")
  string(APPEND calls "  if (tool == \"${tool}\") return ${function}(argc - 1, argv + 1);\n")

  # A wheel cannot hold links.
  file(CONFIGURE OUTPUT scripts/${tool} CONTENT [[#!/bin/sh
exec "$(dirname "$(readlink -f "$0")")/bquant" @tool@ "$@"
]] @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/scripts/${tool} DESTINATION bin)
  string(APPEND imports "  add_executable(BQuant::${tool} IMPORTED)\n"
         "  set_property(TARGET BQuant::${tool} PROPERTY IMPORTED_LOCATION\n"
         "               \${CMAKE_CURRENT_LIST_DIR}/../../../bin/${tool})\n")
endforeach()

file(CONFIGURE OUTPUT bquant.cpp CONTENT [[#include <cstdio>
#include <string_view>
@declarations@
int main(int argc, char **argv) {
  std::string_view tool = argc > 1 ? argv[1] : "";
@calls@
  std::fputs("bquant: error: the first argument is a tool, such as quant-compile\n", stderr);
  return 1;
}
]] @ONLY)
add_executable(bquant ${PROJECT_BINARY_DIR}/bquant.cpp)
target_link_libraries(bquant PRIVATE ${tools})
install(TARGETS bquant DESTINATION bin)

install(FILES include/bquant/Runtime/abi.h DESTINATION include/bquant/Runtime)
file(CONFIGURE OUTPUT package/BQuantTools.cmake
     CONTENT "if(NOT TARGET BQuant::quant-compile)\n@imports@endif()\n" @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/BQuantTools.cmake DESTINATION ${package_dir})
