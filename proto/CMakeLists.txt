# Generates C++ for .proto files of this folder, and puts the sources' paths in `out`.
function(orrery_generate_protos out)
  set(from ${PROJECT_SOURCE_DIR}/proto)
  set(to ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${to})
  list(TRANSFORM ARGN PREPEND ${from}/ OUTPUT_VARIABLE protos)
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto" "${to}/\\1.pb.cc" OUTPUT_VARIABLE sources)
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto" "${to}/\\1.pb.h" OUTPUT_VARIABLE headers)
  add_custom_command(OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc --proto_path=${from} --cpp_out=${to} ${protos}
    DEPENDS ${protos} VERBATIM)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -w)
  set(${out} ${sources} ${headers} PARENT_SCOPE)
endfunction()

file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} orrery/v1/*.proto)
orrery_generate_protos(generated ${protos})
add_custom_target(orrery_generated DEPENDS ${generated})
file(GLOB codec CONFIGURE_DEPENDS codec/*.cc)

# The messages and the codec. Only the server and the client use it, so it installs no headers.
orrery_library(proto ${generated} ${codec})
target_include_directories(orrery_proto PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(orrery_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
add_dependencies(orrery_proto orrery_generated)
target_link_libraries(orrery_proto PUBLIC orrery::core protobuf::libprotobuf PRIVATE OpenSSL::SSL)
orrery_hide_storage(orrery_proto)
orrery_unite(orrery_proto 10)
