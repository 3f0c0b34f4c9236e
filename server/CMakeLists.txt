find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
orrery_library(server ${sources})
target_include_directories(orrery_server SYSTEM PRIVATE ${ORRERY_XXHASH_INCLUDE_DIR})
target_precompile_headers(orrery_server PRIVATE <orrery/v1/service.pb.h>)
target_link_libraries(orrery_server PUBLIC orrery::core
  PRIVATE orrery::proto absl::cleanup gRPC::grpc++ gRPC::grpc++_reflection OpenSSL::Crypto
    prometheus-cpp::pull)

# Not in the library: a program that links it may have its own copy of these messages.
orrery_generate_protos(health grpc/health/v1/health.proto)

file(GLOB sources CONFIGURE_DEPENDS orreryd/*.cc)
add_executable(orreryd ${sources} ${health})
orrery_target(orreryd)
# The parser of arguments is slow to optimise, and runs once.
set_source_files_properties(orreryd/flags.cc PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(orreryd PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_include_directories(orreryd PRIVATE src)
target_include_directories(orreryd SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(orreryd PRIVATE orrery::server absl::synchronization gRPC::gpr
  protobuf::libprotobuf CLI11::CLI11 spdlog::spdlog)
