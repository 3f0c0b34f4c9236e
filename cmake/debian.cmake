# The .deb: what `cmake --install` gives, and the files that make orreryd a service.
set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)
install(FILES ${debian}/orreryd.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ${debian}/orreryd.env DESTINATION /etc/orrery COMPONENT service EXCLUDE_FROM_ALL
  PERMISSIONS OWNER_READ OWNER_WRITE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT service EXCLUDE_FROM_ALL)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Orrery project")
set(CPACK_PACKAGE_DESCRIPTION "The server orreryd, the command orrery, and the C++ libraries.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, procps")
# What a program needs to link the libraries.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "libabsl-dev, libsleef-dev, libzstd-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc, libssl-dev, libjwt-dev, prometheus-cpp-dev, libcurl4-openssl-dev, libpugixml-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
