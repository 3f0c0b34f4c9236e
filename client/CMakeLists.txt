file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
orrery_library(client ${sources})
target_precompile_headers(orrery_client PRIVATE <orrery/v1/service.pb.h>)
target_link_libraries(orrery_client PUBLIC orrery::core PRIVATE orrery::proto gRPC::grpc++ absl::cleanup)

add_subdirectory(cli)
if(ORRERY_EXAMPLES OR ORRERY_TESTS)
  add_subdirectory(examples)
endif()
