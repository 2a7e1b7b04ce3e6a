# The CMake package, but for the targets that it imports.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/BQuant)
configure_package_config_file(cmake/BQuantConfig.cmake.in package/BQuantConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(package/BQuantConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/BQuantKernels.cmake ${PROJECT_BINARY_DIR}/package/BQuantConfig.cmake
              ${PROJECT_BINARY_DIR}/package/BQuantConfigVersion.cmake
        DESTINATION ${package_dir})
