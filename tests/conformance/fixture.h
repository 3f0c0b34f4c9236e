// The tests of this folder run unchanged on a World, and on a RemoteWorld in a real orreryd.

#pragma once

#include <type_traits>

#include "support/components.h"
#include "support/rows.h"

#ifdef ORRERY_TEST_REMOTE
#include "orrery/client.h"
#include "support/cluster.h"
#endif

namespace orrery::test {

struct Embedded {
  World world;
};

#ifdef ORRERY_TEST_REMOTE
// With ORRERY_PASS_ON, a new world of a cluster, through a node that doesn't own it.
inline RemoteWorld OpenRemote(std::optional<ServerProcess>& server) {
  if (std::getenv("ORRERY_PASS_ON") == nullptr)
    return OrThrow(OrThrow(Connect(server.emplace().address())).Open("default"));
  static TestCluster cluster({.nodes = 2, .flags = {"--lease", "1m"}});
  const Client client = cluster.Connect();
  OrThrow(client.Drop("default"));
  OrThrow(client.Create("default"));
  return OrThrow(cluster.Through(cluster.Other(cluster.OwnerOf("default"))).Open("default"));
}

struct Remote {
  std::optional<ServerProcess> server;
  RemoteWorld world = OpenRemote(server);
};

using Hosts = testing::Types<Embedded, Remote>;
#else
using Hosts = testing::Types<Embedded>;
#endif

template <class Host>
class Conformance : public testing::Test {
 protected:
  Host host;
};

}  // namespace orrery::test

#define CONFORMANCE_SUITE(Suite)   \
  template <class Host>            \
  using Suite = Conformance<Host>; \
  TYPED_TEST_SUITE(Suite, Hosts, )
