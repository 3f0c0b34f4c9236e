# A project of its own: the programs of the release in ${RELEASE}, and one that uses its client.
cmake_minimum_required(VERSION 3.25)
project(released CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(ORRERY_NETWORK ON CACHE BOOL "")
add_subdirectory(${RELEASE} release)
add_executable(released_program program.cc)
target_link_libraries(released_program PRIVATE orrery::client)
