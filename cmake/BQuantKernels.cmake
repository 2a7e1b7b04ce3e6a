# bquant_add_kernels(<target> SOURCES <file.mlir>... [TARGETS <sm_90a>...]
#                    [SHARED] [SHAPE <NAME=VALUE>...] [TUNING <file>] [OPTIONS <flag>...])
#
# Makes a library of compiled kernels. For each `name.mlir`, code that links it
# can include `name.h`, whose C names start with `name_`.
function(bquant_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "TUNING" "SOURCES;TARGETS;SHAPE;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "usage: bquant_add_kernels(${target} SOURCES <file.mlir>... TARGETS <sm_90a>...)")
  endif()

  list(TRANSFORM arg_TARGETS PREPEND --target=)
  list(TRANSFORM arg_SHAPE PREPEND --shape=)
  set(flags ${arg_TARGETS} ${arg_SHAPE} ${arg_OPTIONS})
  if(arg_TUNING)
    cmake_path(ABSOLUTE_PATH arg_TUNING)
    list(APPEND flags "--tuning=${arg_TUNING}")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels)
  file(MAKE_DIRECTORY ${folder})
  set(outputs "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY name)
    if("${folder}/${name}.o" IN_LIST outputs)
      message(FATAL_ERROR "two sources of ${target} are called ${name}, so their headers would clash")
    endif()
    add_custom_command(OUTPUT ${folder}/${name}.o ${folder}/${name}.h
      COMMAND BQuant::quant-compile ${source} --emit=obj ${flags} -o ${folder}/${name}.o
      DEPENDS ${source} ${arg_TUNING} BQuant::quant-compile VERBATIM)
    list(APPEND outputs ${folder}/${name}.o ${folder}/${name}.h)
  endforeach()

  if(arg_SHARED)
    add_library(${target} SHARED ${outputs})
  else()
    add_library(${target} STATIC ${outputs})
  endif()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(C IN_LIST languages)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  find_package(Threads REQUIRED)
  target_include_directories(${target} INTERFACE ${folder})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
