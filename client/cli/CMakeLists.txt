find_package(CLI11 CONFIG REQUIRED)
find_library(ORRERY_UTF8PROC_LIBRARY utf8proc REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(orrery ${sources})
orrery_target(orrery)
orrery_precompile(orrery)
# The parser of arguments is slow to optimise, and runs once.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(orrery PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_include_directories(orrery PRIVATE .)
target_link_libraries(orrery PRIVATE orrery::client CLI11::CLI11 ${ORRERY_UTF8PROC_LIBRARY})
install(TARGETS orrery)
