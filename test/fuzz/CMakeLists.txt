# Each source is a libFuzzer target, fuzz-<name>. Without BQUANT_FUZZ it is only
# compiled, so that it stays up to date.
function(bquant_add_fuzzer name)
  if(BQUANT_FUZZ)
    add_executable(fuzz-${name} ${name}.cpp)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
endfunction()

bquant_add_fuzzer(checkpoint BQuantImport)
bquant_add_fuzzer(dialect BQuantPipeline)
bquant_add_fuzzer(npy BQuantRunner)
