# Like Runtime, it needs no LLVM, so that an engine's plugin can link it.
bquant_add_library(BQuantCache BQuantRuntime)

# The version alone would not tell two builds between releases apart.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/dialects/*
     ${PROJECT_SOURCE_DIR}/include/* ${PROJECT_SOURCE_DIR}/lib/*)
set(identity ${CMAKE_CURRENT_BINARY_DIR}/Identity.inc)
add_custom_command(
  OUTPUT ${identity}
  COMMAND ${CMAKE_COMMAND} "-DVERSION=${PROJECT_VERSION} with LLVM ${LLVM_VERSION}"
          "-DSOURCES=${compiler_sources}" -DOUTPUT=${identity}
          -P ${PROJECT_SOURCE_DIR}/cmake/WriteIdentity.cmake
  DEPENDS ${compiler_sources} COMMENT "Naming this build for the kernel cache" VERBATIM)
target_sources(BQuantCache PRIVATE ${identity})
target_include_directories(BQuantCache PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
