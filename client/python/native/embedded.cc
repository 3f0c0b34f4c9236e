// A world in this process: its copies, its Python systems, its watches and its server.

#include "networked.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/whole_ticks.h"
#include "orrery/server.h"
#include "shared_world.h"
#include "world_calls.h"

namespace orrery::python {
namespace {

class Embedded : public SharedWorld {
 public:
  static constexpr bool kIsRemote = false;

  using SharedWorld::SharedWorld;

  std::vector<StatementResult> TickAndSelect(Call& call, double dt, const Series& series) {
    return Use(call, [&](World& world) {
      OrThrow(world.Tick(dt, call.stop()));
      // After the tick has committed, Ctrl-C still stops a slow query.
      return series.script().empty() ? std::vector<StatementResult>()
                                     : OrThrow(std::as_const(world).Execute(
                                           series.script(), series.parameters(), call.stop()));
    });
  }

  void Save(Call& call, std::ostream& out) {
    const View view = Use(call, [](World& world) { return OrThrow(world.View()); });
    const internal::Interrupt interrupt(call.stop());
    OrThrow(view.Save(out));
  }

  std::uint64_t AddSystem(const std::string& name, py::object function) {
    const py::handle update = functions_.emplace_back(std::move(function));
    return static_cast<std::uint64_t>(With(*this, [&](World& world) {
      internal::UndoFailedTicks(world);
      return world.AddSystem(name, [this, update](World& /*world*/, double dt) {
        return CallBack([&] { CallPython(update, py::float_(dt)); });
      });
    }));
  }

 private:
  // Owned here and not by the world, so that they are released under the GIL.
  std::vector<py::object> functions_;
};

struct EmbeddedWatcher {
  py::object Next(Call& call) {
    return ToPython(With(*host, call, [&](World& /*world*/) { return watcher.Next(call.stop()); }));
  }

  std::shared_ptr<Embedded> host;
  Watcher watcher;
};

class Hosting {
 public:
  Hosting(std::shared_ptr<Embedded> host, const std::string& listen, const std::string& token,
          const std::string& name, bool allow_writes, bool allow_ticks,
          const std::string& http_listen)
      : host_(std::move(host)) {
    ExpectOwnNetwork();
    server_.emplace(With(*host_, [&](World& world) {
      return Server::Host(world, {.listen = listen, .token = token, .http_listen = http_listen},
                          {name, allow_writes, allow_ticks});
    }));
    address_ = server_->get().address();
    explorer_url_ = server_->get().explorer_url();
  }

  const std::string& address() const { return address_; }
  const std::string& explorer_url() const { return explorer_url_; }

  void Poll() {
    InTurn([&] {
      if (server_.has_value()) OrThrow(server_->get().Poll());
    });
  }
  void Close() {
    if (OwnsNetwork()) InTurn([&] { server_.reset(); });
  }

 private:
  void InTurn(absl::FunctionRef<void()> work) {
    Call call;
    call.Run([&] { host_->Use(call, [&](World& /*world*/) { work(); }); });
  }

  std::shared_ptr<Embedded> host_;
  std::optional<Networked<Server>> server_;  // Guarded by the world's turn.
  std::string address_;
  std::string explorer_url_;
};

}  // namespace

void BindEmbedded(py::module_& module) {
  BindWorld<Embedded>(module, "Embedded")
      .def(py::init([](std::uint64_t seed, unsigned threads) {
        return std::make_shared<Embedded>(World({seed, threads}));
      }))
      .def_static("load",
                  [](Call& call, const std::string& path, unsigned threads) {
                    return std::make_shared<Embedded>(call.Run([&] {
                      auto file = OpenFile<std::ifstream>(path);
                      const internal::Interrupt interrupt(call.stop());
                      return OrThrow(World::Load(file, threads));
                    }));
                  })
      .def("fork",
           [](Embedded& host, std::optional<std::uint64_t> seed) {
             return std::make_shared<Embedded>(
                 With(host, [&](World& world) { return world.Fork(seed); }));
           })
      .def("add_system", &Embedded::AddSystem)
      .def("remove_system",
           [](Embedded& host, std::uint64_t id) {
             With(host, [&](World& world) { return world.RemoveSystem(SystemId{id}); });
           })
      .def("watch", [](const std::shared_ptr<Embedded>& host, const std::string& select,
                       const Parameters& parameters, double /*max_rate*/) {
        return EmbeddedWatcher{
            host, With(*host, [&](World& world) { return world.Watch(select, parameters); })};
      });
  py::class_<EmbeddedWatcher>(module, "EmbeddedWatcher").def("next", &EmbeddedWatcher::Next);
  py::class_<Hosting>(module, "Hosting")
      .def(py::init<std::shared_ptr<Embedded>, std::string, std::string, std::string, bool, bool,
                    std::string>())
      .def_property_readonly("address", &Hosting::address)
      .def_property_readonly("explorer_url", &Hosting::explorer_url)
      .def("poll", &Hosting::Poll)
      .def("close", &Hosting::Close);
}

}  // namespace orrery::python
