// Stands in for the rest of this folder in a build without ORRERY_CLUSTER.

#include "cluster/node.h"

namespace orrery::server {
namespace {

[[noreturn]] void FailAsLeftOut() {
  internal::Fail(Reason::kInvalidValue,
                 "this build can't be part of a cluster; configure it with -DORRERY_CLUSTER=ON, "
                 "which needs libcurl and pugixml");
}

}  // namespace

std::unique_ptr<Node> Node::Join(const Setting& /*setting*/, const Stop& /*stop*/) {
  FailAsLeftOut();
}

void UploadWorlds(const DataDirectory& /*from*/, const std::vector<std::string>& /*names*/,
                  const ServerOptions& /*options*/, CopyReport /*report*/) {
  FailAsLeftOut();
}

void DownloadWorlds(DataDirectory& /*to*/, std::vector<std::string> /*names*/,
                    const ServerOptions& /*options*/, CopyReport /*report*/) {
  FailAsLeftOut();
}

}  // namespace orrery::server
