# The tests and examples of the release in ${ORRERY_RELEASE}, built on today's libraries. check.sh runs them.
set(release ${ORRERY_RELEASE})
set(release_bin ${release}/../today)

function(orrery_released name)
  add_executable(released_${name} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(released_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${release_bin})
  target_link_libraries(released_${name} PRIVATE orrery::client orrery::server)
endfunction()

foreach(example solar_system flock flock_viewer)
  orrery_released(${example} ${release}/client/examples/${example}.cc)
endforeach()

# All but those of the server's and the storage's inner classes, which nothing promises.
file(GLOB_RECURSE sources ${release}/tests/*_test.cc ${release}/tests/support/*.cc)
list(FILTER sources EXCLUDE REGEX "/tests/(hosting/|core/storage/|server/(durability|request_window)_|support/fake_disk)")
orrery_released(tests ${sources})
target_include_directories(released_tests PRIVATE ${release}/tests ${release}/client/examples ${PROJECT_SOURCE_DIR}/core/src)
target_compile_definitions(released_tests PRIVATE ORRERY_TEST_REMOTE ORRERY_SOURCE_DIR="${release}" ORRERY_BIN_DIR="${release_bin}")
target_precompile_headers(released_tests PRIVATE <gmock/gmock.h> <random> <thread> <orrery/client.h> <orrery/orrery.h>)
target_link_libraries(released_tests PRIVATE orrery::proto gRPC::grpc++ nlohmann_json::nlohmann_json SQLite::SQLite3 GTest::gmock_main)
add_dependencies(released_tests orreryd orrery released_solar_system released_flock released_flock_viewer)
