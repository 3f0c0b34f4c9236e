// The tests of this folder run unchanged on a World, and on a RemoteWorld in a real orreryd.

#pragma once

#include <type_traits>

#include "support/components.h"
#include "support/rows.h"

#ifdef ORRERY_TEST_REMOTE
#include "orrery/client.h"
#include "support/process.h"
#endif

namespace orrery::test {

struct Embedded {
  World world;
};

#ifdef ORRERY_TEST_REMOTE
struct Remote {
  ServerProcess server;
  RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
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
