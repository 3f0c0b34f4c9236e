add_executable(orrery_soak clients.cc main.cc ../support/raw_client.cc)
orrery_target(orrery_soak)
target_compile_options(orrery_soak PRIVATE -O0)
target_link_libraries(orrery_soak PRIVATE orrery::client gRPC::grpc++ orrery_test_processes)
add_dependencies(orrery_soak orreryd)

add_test(NAME Soak.AShortOneEndsLevelWithNothingLost COMMAND orrery_soak 30)
set_tests_properties(Soak.AShortOneEndsLevelWithNothingLost PROPERTIES RUN_SERIAL ON TIMEOUT 600)
