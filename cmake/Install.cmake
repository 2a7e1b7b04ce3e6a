# What `cmake --install` and `cpack` deliver.

get_property(tools GLOBAL PROPERTY BQUANT_TOOLS)
install(TARGETS ${tools} EXPORT BQuantTools)
install(EXPORT BQuantTools NAMESPACE BQuant:: DESTINATION ${package_dir})

get_property(libraries GLOBAL PROPERTY BQUANT_LIBRARIES)
install(TARGETS bquant_mlir ${libraries} EXPORT BQuantLibraries
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT BQuantLibraries NAMESPACE BQuant:: DESTINATION ${package_dir})
if(TARGET BQuantPlugin)
  install(TARGETS BQuantPlugin DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE
        FILES_MATCHING PATTERN "*.h" PATTERN "*.h.inc" REGEX "/Artifact/.*[.]inc$" EXCLUDE)
install(DIRECTORY docs examples tuning DESTINATION ${CMAKE_INSTALL_DATADIR}/bquant
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/bquant)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
