# Adds HTTP and the explorer's pages to the server, as far as the options ask for them.
set(http ${PROJECT_SOURCE_DIR}/server/src/http)

orrery_server_part(orrery_no_http ${http}/without_boost.cc)
if(NOT ORRERY_HTTP AND NOT ORRERY_EXPLORER)
  target_sources(orrery_server PRIVATE $<TARGET_OBJECTS:orrery_no_http>)
  return()
endif()

# Only headers, so nobody who links the library needs Boost.
find_path(ORRERY_BOOST_INCLUDE_DIR boost/beast/version.hpp REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS ${http}/*.cc)
list(FILTER sources EXCLUDE REGEX without_boost)

set(pages ${CMAKE_CURRENT_BINARY_DIR}/pages)
set(embed -DOUTPUT=${pages}.cc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
if(ORRERY_EXPLORER)
  find_program(ORRERY_NPM npm REQUIRED)
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${root}/client/explorer/src/* ${root}/client/examples/*.orr
    ${root}/client/examples/arena/web/* ${root}/client/typescript/src/*.ts ${root}/proto/orrery/*.proto)
  list(FILTER inputs EXCLUDE REGEX /src/generated/)
  add_custom_command(OUTPUT ${pages}.cc ${root}/client/typescript/dist/browser.js COMMENT "Bundling the explorer"
    COMMAND ${root}/scripts/node_modules.sh
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}
    COMMAND ${ORRERY_NPM} run --silent bundle -- ${pages}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${pages} ${embed}
    DEPENDS ${inputs} ${root}/package-lock.json ${root}/client/explorer/bundle.js ${root}/cmake/embed.cmake
    WORKING_DIRECTORY ${root} VERBATIM)
else()
  add_custom_command(OUTPUT ${pages}.cc COMMAND ${CMAKE_COMMAND} ${embed} VERBATIM)
endif()
set_source_files_properties(${pages}.cc PROPERTIES COMPILE_OPTIONS -w)

orrery_server_part(orrery_http ${sources} ${pages}.cc)
target_include_directories(orrery_http SYSTEM PRIVATE ${ORRERY_BOOST_INCLUDE_DIR})
# Boost 1.74's coroutines don't compile with GCC 12.
target_compile_definitions(orrery_http PRIVATE BOOST_ASIO_DISABLE_CO_AWAIT)
orrery_optimise(1 ${sources})
orrery_unite(orrery_http 12)
target_sources(orrery_server PRIVATE $<TARGET_OBJECTS:orrery_http>)
