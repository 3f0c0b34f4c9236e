find_package(pybind11 CONFIG REQUIRED)

# The build folder holds the whole package, so Python can import it from there.
set(package ${CMAKE_CURRENT_BINARY_DIR}/orrery)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/orrery orrery/*.py orrery/*.pyi)
foreach(module IN LISTS modules ITEMS py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/orrery/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
pybind11_add_module(orrery_python MODULE NO_EXTRAS ${sources})
orrery_target(orrery_python)
set_target_properties(orrery_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(orrery_python PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_link_libraries(orrery_python PRIVATE orrery::client orrery::server)
# Other modules of the process, such as pyarrow, may bring their own Abseil and gRPC.
target_link_options(orrery_python PRIVATE LINKER:--exclude-libs,ALL)
orrery_unite(orrery_python 6)
