find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX "/src/(http|cluster)/")
orrery_library(server ${sources})
target_include_directories(orrery_server SYSTEM PRIVATE ${ORRERY_XXHASH_INCLUDE_DIR})
target_link_libraries(orrery_server PUBLIC orrery::core
  PRIVATE orrery::proto absl::cleanup gRPC::grpc++ OpenSSL::SSL orrery_jwt
    prometheus-cpp::pull)
orrery_hide_storage(orrery_server)
orrery_unite(orrery_server 12)

# orrery_server_part(TARGET SOURCE...): for what an option adds. It is a target of its own, so that the
# flags of the other sources, and so ccache, don't depend on the options.
function(orrery_server_part target)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  orrery_target(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE include src)
  target_link_libraries(${target} PRIVATE orrery::proto OpenSSL::SSL)
  orrery_hide_storage(${target})
endfunction()

include(${PROJECT_SOURCE_DIR}/cmake/http.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/cluster.cmake)

# Not in the library: a program that links it may have its own copy of these messages.
orrery_generate_protos(health grpc/health/v1/health.proto)

file(GLOB sources CONFIGURE_DEPENDS orreryd/*.cc)
add_executable(orreryd ${sources} ${health})
orrery_target(orreryd)
# CLI11 and spdlog are slow to optimise, and hardly run. Not -O0: the linker may pick these files' copies of
# std::string's members for the whole program.
orrery_optimise(1 orreryd/flags.cc orreryd/log.cc orreryd/owner.cc orreryd/quantities.cc)
target_compile_definitions(orreryd PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_include_directories(orreryd PRIVATE src)
target_include_directories(orreryd SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(orreryd PRIVATE orrery::server orrery::proto absl::synchronization gRPC::gpr
  protobuf::libprotobuf CLI11::CLI11 spdlog::spdlog)
orrery_hide_storage(orreryd)
orrery_unite(orreryd 12)
