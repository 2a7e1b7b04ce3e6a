bquant_add_library(BQuantArtifact BQuantPipeline)

# Each artifact holds its own copy of the launcher, compiled from this text.
file(GLOB texts RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib/Runtime/*.c
     ${PROJECT_SOURCE_DIR}/include/bquant/Runtime/[a-z]*.h)
foreach(path ${texts})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  cmake_path(GET path FILENAME name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/bquant/Artifact/${name}.inc
       CONTENT "R\"text(@text@)text\"\n" @ONLY)
endforeach()
