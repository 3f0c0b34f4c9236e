find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_library(ORRERY_UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(ORRERY_CSV_LIBRARY csv REQUIRED)
find_library(ORRERY_EDIT_LIBRARY edit REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(orrery ${sources})
orrery_target(orrery)
orrery_precompile(orrery)
# The parser of arguments is slow to optimise, and runs once.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(orrery PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_include_directories(orrery PRIVATE .)
target_link_libraries(orrery PRIVATE orrery::client absl::cleanup absl::flat_hash_map CLI11::CLI11
  nlohmann_json::nlohmann_json ${ORRERY_CSV_LIBRARY} ${ORRERY_EDIT_LIBRARY} ${ORRERY_UTF8PROC_LIBRARY})

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET orrery POST_BUILD BYPRODUCTS completion.bash completion.zsh
    COMMAND orrery completion bash > completion.bash
    COMMAND orrery completion zsh > completion.zsh)
endif()
