# Finds what the libraries link. The installed package includes this file too.
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)

foreach(orrery_name sleef zstd)
  if(NOT TARGET orrery_${orrery_name})
    string(TOUPPER ORRERY_${orrery_name}_LIBRARY orrery_path)
    find_library(${orrery_path} ${orrery_name} REQUIRED)
    add_library(orrery_${orrery_name} UNKNOWN IMPORTED)
    set_target_properties(orrery_${orrery_name} PROPERTIES IMPORTED_LOCATION ${${orrery_path}})
  endif()
endforeach()

# The tests run the server and the client without gRPC too.
if(ORRERY_NETWORK OR ORRERY_TESTS)
  # Newer releases of Protocol Buffers bring their own package; Debian 12's needs CMake's module.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf MODULE REQUIRED)
  endif()
  find_package(OpenSSL REQUIRED)
endif()
if(ORRERY_NETWORK)
  find_package(gRPC CONFIG REQUIRED)
  find_package(prometheus-cpp CONFIG REQUIRED)
endif()
