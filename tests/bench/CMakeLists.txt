set(bare ${PROJECT_BINARY_DIR}/generated/bare.pb.cc ${PROJECT_BINARY_DIR}/generated/bare.grpc.pb.cc)
add_custom_command(OUTPUT ${bare}
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/peers
    --cpp_out=${PROJECT_BINARY_DIR}/generated --grpc_out=${PROJECT_BINARY_DIR}/generated
    --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> bare.proto
  DEPENDS peers/bare.proto VERBATIM)
set_source_files_properties(${bare} PROPERTIES COMPILE_OPTIONS -w)
add_custom_target(orrery_generated_bench DEPENDS ${bare})
add_dependencies(orrery_generated orrery_generated_bench)

find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(EnTT 3.16 CONFIG QUIET)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(orrery_bench ${sources} ${bare} ../support/plain_models.cc)
orrery_target(orrery_bench)
add_dependencies(orrery_bench orrery_generated_bench)
# The plain loops that are the peers deserve to be vectorised.
target_compile_options(orrery_bench PRIVATE -O3)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)
target_compile_definitions(orrery_bench PRIVATE ORRERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(orrery_bench PRIVATE .)
target_include_directories(orrery_bench SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(orrery_bench PRIVATE orrery::client orrery::server orrery::proto orrery_test_processes
  SQLite::SQLite3 absl::flat_hash_map absl::synchronization gRPC::grpc++ protobuf::libprotobuf CLI11::CLI11 nlohmann_json::nlohmann_json)
if(EnTT_FOUND)
  target_link_libraries(orrery_bench PRIVATE EnTT::EnTT)
  set_source_files_properties(peers/entt_contender.cc PROPERTIES COMPILE_DEFINITIONS ORRERY_HAS_ENTT)
endif()
