# Writes to OUTPUT the GNU build ids of the libraries BASE and CUDA, as C++ constants.

foreach(part Base Cuda)
  string(TOUPPER ${part} library)
  execute_process(COMMAND ${READELF} --notes ${${library}} OUTPUT_VARIABLE notes
                  COMMAND_ERROR_IS_FATAL ANY)
  if(NOT notes MATCHES "Build ID: ([0-9a-f]+)")
    message(FATAL_ERROR "${${library}} has no build id, by which the plugin would know it; "
                        "configure llama.cpp with -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--build-id")
  endif()
  string(APPEND text "inline constexpr char k${part}Id[] = \"${CMAKE_MATCH_1}\";\n")
endforeach()
file(WRITE ${OUTPUT} "${text}")
