# Lets the server be a node of a cluster, if the option asks for that.
set(cluster ${PROJECT_SOURCE_DIR}/server/src/cluster)

orrery_server_part(orrery_no_cluster ${cluster}/without_curl.cc)
if(NOT ORRERY_CLUSTER)
  target_sources(orrery_server PRIVATE $<TARGET_OBJECTS:orrery_no_cluster>)
  return()
endif()

orrery_generate_protos(messages internal/etcd.proto internal/cluster.proto)
add_custom_target(orrery_cluster_generated DEPENDS ${messages})
add_dependencies(orrery_generated orrery_cluster_generated)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${cluster}/*.cc)
list(FILTER sources EXCLUDE REGEX without_curl)

orrery_server_part(orrery_cluster ${sources} ${messages})
target_compile_definitions(orrery_cluster PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_link_libraries(orrery_cluster PRIVATE gRPC::grpc++ CURL::libcurl pugixml::pugixml)
# It mostly waits for the network.
orrery_optimise(1 ${sources})
orrery_unite(orrery_cluster 12)
target_sources(orrery_server PRIVATE $<TARGET_OBJECTS:orrery_cluster>)
target_link_libraries(orrery_server PRIVATE CURL::libcurl pugixml::pugixml)
