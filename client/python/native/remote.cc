// A connection to a server, and its worlds and watches.

#include <array>

#include "networked.h"
#include "orrery/client.h"
#include "world_calls.h"

namespace orrery::python {
namespace {

struct Remote {
  static constexpr bool kIsRemote = true;

  template <class F>
  auto Use(Call& /*call*/, F fn) {
    return fn(world.get());
  }

  std::vector<StatementResult> TickAndSelect(Call& call, double dt, const Series& series) const {
    return OrThrow(
        world.get().TickAndSelect(dt, series.script(), series.parameters(), call.stop()));
  }

  void Save(Call& call, std::ostream& out) const {
    OrThrow(world.get().Save(out, [&](std::uint64_t /*bytes*/, double /*done*/) { call.Check(); }));
  }

  Networked<RemoteWorld> world;
};

// orrery.Watch lets one thread at a time call it.
struct RemoteWatcher {
  py::object Next(Call& call) const {
    return ToPython(call.Run([&] { return OrThrow(watcher.get().Next(call.stop())); }));
  }

  Networked<Watcher> watcher;
};

struct Connection {
  template <class F>
  auto Use(Call& /*call*/, F fn) {
    return fn(client.get());
  }

  Networked<Client> client;
};

std::shared_ptr<Remote> Opened(RemoteWorld world) {
  return std::make_shared<Remote>(Remote{Networked(std::move(world))});
}

Connection ConnectTo(const std::string& address, const std::string& token, std::int64_t timeout_ms,
                     const std::optional<std::array<std::string, 4>>& tls, bool direct) {
  ExpectOwnNetwork();
  ClientOptions options{
      .timeout = std::chrono::milliseconds(timeout_ms), .token = token, .direct = direct};
  if (tls.has_value()) options.tls = {(*tls)[0], (*tls)[1], (*tls)[2], (*tls)[3]};
  return {Networked(Call().Run([&] { return OrThrow(Connect(address, options)); }))};
}

}  // namespace

void BindRemote(py::module_& module) {
  BindWorld<Remote>(module, "Remote")
      .def("start",
           [](Remote& host, double rate, std::optional<double> dt) {
             With(host, [&](const RemoteWorld& world) { return world.Run(rate, dt); });
           })
      .def("pause",
           [](Remote& host) { With(host, [](const RemoteWorld& world) { return world.Pause(); }); })
      .def("watch", [](Remote& host, const std::string& select, const Parameters& parameters,
                       double max_rate) {
        return RemoteWatcher{Networked(With(host, [&](const RemoteWorld& world) {
          return world.Watch(select, parameters, {max_rate});
        }))};
      });
  py::class_<RemoteWatcher>(module, "RemoteWatcher").def("next", &RemoteWatcher::Next);
  py::class_<Connection>(module, "Connection")
      .def(py::init(&ConnectTo))
      .def("open",
           [](Connection& to, const std::string& name) {
             return Opened(With(to, [&](const Client& client) { return client.Open(name); }));
           })
      .def("create",
           [](Connection& to, const std::string& name, std::uint64_t seed) {
             return Opened(
                 With(to, [&](const Client& client) { return client.Create(name, seed); }));
           })
      .def("fork",
           [](Connection& to, const std::string& from, const std::string& name,
              std::optional<std::uint64_t> seed) {
             return Opened(
                 With(to, [&](const Client& client) { return client.Fork(from, name, seed); }));
           })
      .def("restore",
           [](Connection& to, Call& call, const std::string& name, const std::string& path) {
             return Opened(With(to, call, [&](const Client& client) {
               auto file = OpenFile<std::ifstream>(path);
               return client.Restore(
                   name, file, [&](std::uint64_t /*bytes*/, double /*done*/) { call.Check(); });
             }));
           })
      .def("drop",
           [](Connection& to, const std::string& name) {
             With(to, [&](const Client& client) { return client.Drop(name); });
           })
      .def("move",
           [](Connection& to, const std::string& name, const std::string& node) {
             With(to, [&](const Client& client) { return client.Move(name, node); });
           })
      .def("cluster", [](Connection& to) {
        return ToPython(With(to, [](const Client& client) { return client.Cluster(); }));
      });
}

}  // namespace orrery::python
