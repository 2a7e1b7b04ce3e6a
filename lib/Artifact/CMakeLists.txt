bquant_add_library(BQuantArtifact BQuantPipeline)

# Each artifact holds its own copy of the launcher, compiled from this text.
foreach(path include/bquant/Runtime/abi.h include/bquant/Runtime/launcher.h lib/Runtime/launcher.c)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  cmake_path(GET path FILENAME name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/bquant/Artifact/${name}.inc
       CONTENT "R\"text(@text@)text\"\n" @ONLY)
endforeach()
