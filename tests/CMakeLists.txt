if(ORRERY_NETWORK)
  # For tests that run the real programs.
  add_library(orrery_test_processes STATIC EXCLUDE_FROM_ALL support/process.cc support/proxy.cc support/cluster.cc)
  orrery_target(orrery_test_processes)
  target_include_directories(orrery_test_processes PUBLIC .)
  target_link_libraries(orrery_test_processes PUBLIC orrery::client)
  orrery_optimise(0 support/process.cc support/proxy.cc support/cluster.cc)
  orrery_unite(orrery_test_processes 10)
  target_compile_definitions(orrery_test_processes PUBLIC
    ORRERY_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()

if(ORRERY_TESTS OR ORRERY_FUZZERS)
  # The server and the client in one process, without gRPC between them.
  add_library(orrery_local_server STATIC support/local_server.cc)
  orrery_target(orrery_local_server)
  target_compile_options(orrery_local_server PRIVATE -O0)
  target_include_directories(orrery_local_server PUBLIC . ${PROJECT_SOURCE_DIR}/server/src
    ${PROJECT_SOURCE_DIR}/client/src)
  target_link_libraries(orrery_local_server PUBLIC orrery::proto)
  if(ORRERY_NETWORK)
    target_link_libraries(orrery_local_server PUBLIC orrery::server orrery::client)
  else()
    # The packaged gRPC can't run under the sanitizers.
    foreach(part server client)
      set(from ${PROJECT_SOURCE_DIR}/${part})
      file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${from}/src/*.cc)
      list(FILTER sources EXCLUDE REGEX "/src/(cluster|http|transport|server\\.cc|connect\\.cc)")
      add_library(orrery_local_${part}_part STATIC ${sources})
      orrery_target(orrery_local_${part}_part)
      target_include_directories(orrery_local_${part}_part PUBLIC ${from}/include PRIVATE ${from}/src)
      target_include_directories(orrery_local_${part}_part SYSTEM PRIVATE ${ORRERY_XXHASH_INCLUDE_DIR})
      target_link_libraries(orrery_local_${part}_part PUBLIC orrery::proto OpenSSL::Crypto orrery_jwt)
      orrery_hide_storage(orrery_local_${part}_part)
      orrery_unite(orrery_local_${part}_part 12)
      target_link_libraries(orrery_local_server PUBLIC orrery_local_${part}_part)
    endforeach()
  endif()
endif()

if(ORRERY_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(ORRERY_FUZZERS OR (ORRERY_TESTS AND ORRERY_NETWORK))
  add_subdirectory(fuzz)
endif()
if(NOT ORRERY_TESTS)
  return()
endif()

find_package(GTest CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
include(GoogleTest)

# Tests spend their time compiling.
add_compile_options(-O0)

add_library(orrery_test_support STATIC support/churn.cc support/fake_disk.cc support/plain_models.cc
  support/random_scripts.cc support/rows.cc)
orrery_target(orrery_test_support)
target_compile_definitions(orrery_test_support PRIVATE ORRERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(orrery_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/server/src)
target_link_libraries(orrery_test_support PUBLIC orrery::core GTest::gmock_main)
orrery_unite(orrery_test_support 10)

# One program of all the tests in some folders.
function(orrery_tests target)
  list(TRANSFORM ARGN APPEND /*_test.cc OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${target} ${sources})
  orrery_target(${target})
  target_compile_definitions(${target} PRIVATE ORRERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE orrery_test_support)
  orrery_unite(${target} 10)
  gtest_discover_tests(${target} DISCOVERY_TIMEOUT 60 NO_PRETTY_TYPES PROPERTIES TIMEOUT 1800)
endfunction()

# First, since it has the test that takes longest under a sanitizer.
orrery_tests(hosting_tests hosting)
target_link_libraries(hosting_tests PRIVATE orrery_local_server)

orrery_tests(core_tests core core/storage core/world core/language)
target_include_directories(core_tests PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(core_tests PRIVATE SQLite::SQLite3)

orrery_tests(conformance_tests conformance)

if(ORRERY_NETWORK)
  target_compile_definitions(conformance_tests PRIVATE ORRERY_TEST_REMOTE)
  target_link_libraries(conformance_tests PRIVATE orrery::client orrery_test_processes)
  add_dependencies(conformance_tests orreryd)

  add_library(orrery_test_network STATIC support/format_samples.cc support/name_server.cc support/raw_client.cc)
  orrery_target(orrery_test_network)
  target_compile_definitions(orrery_test_network PRIVATE ORRERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(orrery_test_network PUBLIC orrery::client gRPC::grpc++ orrery_test_processes orrery_test_support)
  orrery_unite(orrery_test_network 10)

  find_package(nlohmann_json CONFIG REQUIRED)
  orrery_tests(network_tests proto server client e2e)
  target_include_directories(network_tests PRIVATE ${PROJECT_SOURCE_DIR}/client/examples)
  target_link_libraries(network_tests PRIVATE orrery_test_network orrery::server orrery::proto
    nlohmann_json::nlohmann_json)
  add_dependencies(network_tests orreryd orrery solar_system flock flock_viewer arena_bot)

  # What a release pins of the protocol, and of the values that a cluster keeps.
  file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/orrery/v1/*.proto ${PROJECT_SOURCE_DIR}/proto/internal/cluster.proto)
  add_custom_command(OUTPUT protocol.binpb DEPENDS ${protos} VERBATIM
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}/proto --descriptor_set_out=protocol.binpb ${protos})
  target_sources(network_tests PRIVATE protocol.binpb)
  target_compile_definitions(network_tests PRIVATE ORRERY_DESCRIPTORS="${CMAKE_CURRENT_BINARY_DIR}/protocol.binpb")

  if(ORRERY_CLUSTER)
    orrery_tests(cluster_tests cluster)
    target_sources(cluster_tests PRIVATE cluster/bank.cc)
    target_link_libraries(cluster_tests PRIVATE orrery_test_network orrery::server orrery::proto)
    add_dependencies(cluster_tests orreryd orrery)
    add_test(NAME Cluster.ConformsWhenEachCallIsPassedOn COMMAND conformance_tests --gtest_brief=1 --gtest_filter=*/1.*)
    set_tests_properties(Cluster.ConformsWhenEachCallIsPassedOn PROPERTIES TIMEOUT 900 ENVIRONMENT ORRERY_PASS_ON=1)
    # A fork is loaded anew there, and so lacks its parent's empty archetypes, as after a restart.
    add_test(NAME Cluster.GivesReleasedClientsTheSameAnswers
      COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/released/replay.py
        ${CMAKE_CURRENT_SOURCE_DIR}/cluster/second_node.sh ${CMAKE_CURRENT_SOURCE_DIR}/formats GetStatsResponse.archetypes
        ListWorldsResponse.nodes WorldInfo.node WorldInfo.standby WorldInfo.standby_lag_revisions)
    set_tests_properties(Cluster.GivesReleasedClientsTheSameAnswers PROPERTIES
      ENVIRONMENT ORRERY_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endif()

  add_subdirectory(libraries)
  add_subdirectory(soak)

  add_executable(released_program released/program.cc)
  orrery_target(released_program)
  target_link_libraries(released_program PRIVATE orrery::client)
  if(EXISTS "${ORRERY_RELEASE}")
    include(released/suite.cmake)
  endif()
  add_test(NAME Released.WhatItsClientsSentGetsTheSameAnswers
    COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/released/replay.py $<TARGET_FILE:orreryd>
      ${CMAKE_CURRENT_SOURCE_DIR}/formats)

  if(ORRERY_PYTHON)
    # orrery_pytest(NAME INTERPRETER VARIABLE=VALUE...)
    function(orrery_pytest name python)
      add_test(NAME Python.${name} COMMAND ${python} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python)
      set_tests_properties(Python.${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
        "PYTHONPATH=${PROJECT_BINARY_DIR}/client/python;ORRERY_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};${ARGN}")
    endfunction()
    orrery_pytest(WithTheSystemsLibraries ${Python3_EXECUTABLE})
    if(EXISTS ${PROJECT_BINARY_DIR}/python-conda)
      orrery_pytest(WithNumPy2ArrowPolarsAndDask ${PROJECT_BINARY_DIR}/python-conda/bin/python ORRERY_ALL_LIBRARIES=1)
    endif()
  endif()

  if(ORRERY_EXPLORER)
    foreach(project TypeScript Browser)
      add_test(NAME ${project}.AgainstARealServer WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND npx playwright test --config tests --project ${project} --output ${CMAKE_CURRENT_BINARY_DIR}/${project})
      # The cost has them start first.
      set_tests_properties(${project}.AgainstARealServer PROPERTIES TIMEOUT 900 COST 100
        ENVIRONMENT ORRERY_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    endforeach()
  endif()

  add_test(NAME Templates.AMisuseFailsToCompileAndSaysWhy
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/e2e/compile_errors.sh ${CMAKE_CXX_COMPILER} -I${CMAKE_CURRENT_SOURCE_DIR}
      "-I$<JOIN:$<TARGET_PROPERTY:orrery_client,INCLUDE_DIRECTORIES>,;-I>" COMMAND_EXPAND_LISTS)
  add_test(NAME Install.AProgramOutsideTheTreeBuildsAgainstThePackage
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/install.sh ${PROJECT_BINARY_DIR}
      -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}"
      "-DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS}")
endif()
