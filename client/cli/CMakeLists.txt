find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(ORRERY_UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(ORRERY_CSV_LIBRARY csv REQUIRED)
find_library(ORRERY_EDIT_LIBRARY edit REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(orrery ${sources})
orrery_target(orrery)
# Only the code that reads or prints rows is worth optimising.
orrery_optimise(1 main.cc command.cc commands/*.cc plot/*.cc shell/*.cc)
target_compile_definitions(orrery PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_include_directories(orrery PRIVATE . ../src)
target_link_libraries(orrery PRIVATE orrery::client absl::cleanup absl::flat_hash_map CLI11::CLI11
  nlohmann_json::nlohmann_json ${ORRERY_CSV_LIBRARY} ${ORRERY_EDIT_LIBRARY} ${ORRERY_UTF8PROC_LIBRARY})
orrery_hide_storage(orrery)
orrery_unite(orrery 20)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET orrery POST_BUILD BYPRODUCTS completion.bash completion.zsh
    COMMAND orrery completion bash > completion.bash
    COMMAND orrery completion zsh > completion.zsh)
endif()
