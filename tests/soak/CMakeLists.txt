add_executable(orrery_soak clients.cc main.cc)
orrery_target(orrery_soak)
target_link_libraries(orrery_soak PRIVATE orrery_test_network)
orrery_unite(orrery_soak 10)
add_dependencies(orrery_soak orreryd)

add_test(NAME Soak.AShortOneEndsLevelWithNothingLost COMMAND orrery_soak 30)
set_tests_properties(Soak.AShortOneEndsLevelWithNothingLost PROPERTIES RUN_SERIAL ON TIMEOUT 600)
