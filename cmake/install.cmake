# All that `cmake --install` puts under a prefix.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS orrery_core EXPORT orrery INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY core/include/ TYPE INCLUDE)

if(ORRERY_NETWORK)
  install(TARGETS orrery_proto orrery_server orrery_client EXPORT orrery)
  install(DIRECTORY server/include/ client/include/ TYPE INCLUDE)
  install(DIRECTORY proto/orrery DESTINATION ${CMAKE_INSTALL_DATADIR}/orrery/proto)
  install(TARGETS orreryd orrery)
  install(FILES ${PROJECT_BINARY_DIR}/client/cli/completion.bash RENAME orrery OPTIONAL
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${PROJECT_BINARY_DIR}/client/cli/completion.zsh RENAME _orrery OPTIONAL
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/orrery)
configure_package_config_file(cmake/orrery-config.cmake.in orrery-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(orrery-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT orrery NAMESPACE orrery:: FILE orrery-targets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/orrery-config.cmake ${PROJECT_BINARY_DIR}/orrery-config-version.cmake
  cmake/dependencies.cmake DESTINATION ${package_dir})
