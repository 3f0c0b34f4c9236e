cmake_minimum_required(VERSION 3.25)
project(orrery VERSION 0.1.0 DESCRIPTION "An entity-component database" LANGUAGES C CXX)

option(ORRERY_NETWORK "Build the server, the client and the CLI, which need gRPC" ${PROJECT_IS_TOP_LEVEL})
option(ORRERY_EXAMPLES "Build the examples" OFF)
option(ORRERY_TESTS "Build the tests" OFF)
option(ORRERY_BENCHMARKS "Build the benchmarks" OFF)
option(ORRERY_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)
option(ORRERY_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  # -O3 is for the code where time goes; see core/CMakeLists.txt.
  string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(core)
if(ORRERY_NETWORK)
  add_subdirectory(proto)
  add_subdirectory(server)
  add_subdirectory(client)
endif()
if(ORRERY_TESTS OR ORRERY_BENCHMARKS OR ORRERY_FUZZERS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/orrery)
configure_package_config_file(cmake/orrery-config.cmake.in orrery-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(orrery-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT orrery NAMESPACE orrery:: FILE orrery-targets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/orrery-config.cmake ${PROJECT_BINARY_DIR}/orrery-config-version.cmake
  cmake/dependencies.cmake DESTINATION ${package_dir})
