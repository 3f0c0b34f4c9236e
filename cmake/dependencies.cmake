# Finds what the libraries link. The installed package includes this file too.
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)

if(NOT TARGET orrery_sleef)
  find_library(ORRERY_SLEEF_LIBRARY sleef REQUIRED)
  add_library(orrery_sleef UNKNOWN IMPORTED)
  set_target_properties(orrery_sleef PROPERTIES IMPORTED_LOCATION ${ORRERY_SLEEF_LIBRARY})
endif()

if(ORRERY_NETWORK)
  # Newer releases of Protocol Buffers bring their own package; Debian 12's needs CMake's module.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf MODULE REQUIRED)
  endif()
  find_package(gRPC CONFIG REQUIRED)
endif()
