# The C library, its headers, a CMake package and a pkg-config file: the component `c`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rankwise)
install(TARGETS rankwise EXPORT rankwise-targets LIBRARY COMPONENT c
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE COMPONENT c)
install(FILES LICENSE TYPE DOC COMPONENT c)
install(EXPORT rankwise-targets NAMESPACE rankwise:: DESTINATION ${package_dir} COMPONENT c)

configure_file(cmake/rankwise-config.cmake.in rankwise-config.cmake @ONLY)
write_basic_package_version_file(rankwise-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rankwise-config.cmake
              ${PROJECT_BINARY_DIR}/rankwise-config-version.cmake
        DESTINATION ${package_dir} COMPONENT c)

# Paths are relative to the file, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/rankwise.pc.in rankwise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rankwise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT c)
