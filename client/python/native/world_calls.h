// The calls that embedded and remote worlds share. A Host passes its world to `fn` in `Use(call,
// fn)`, and has kIsRemote, TickAndSelect and Save.

#pragma once

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>

#include "batch.h"
#include "call.h"
#include "orrery/internal/fields.h"
#include "series.h"
#include "values.h"

namespace orrery::python {

template <class Stream>
Stream OpenFile(const std::string& path) {
  Stream file(path, std::ios::binary);
  if (!file)
    internal::Fail(Reason::kStorageFailed, "can't open ", path, ": ", std::strerror(errno));
  return file;
}

// Runs `fn` on the host's world, without the GIL.
template <class Host, class F>
auto With(Host& host, Call& call, F fn) {
  return call.Run([&] { return host.Use(call, [&](auto& world) { return OrThrow(fn(world)); }); });
}

template <class Host, class F>
auto With(Host& host, F fn) {
  Call call;
  return With(host, call, fn);
}

// Returns the rows of the last statement.
template <class Host>
py::tuple Query(Host& host, Call& call, const py::str& text, const Parameters& parameters) {
  const std::string statements = text;
  Table rows;
  std::size_t last = 0;
  std::vector<StatementWarning> warnings;
  const RowSink keep = [&](std::size_t statement, Table part) {
    if (std::exchange(last, statement) != statement) rows = {};
    return internal::Catch([&] { internal::AppendTable(std::move(part), rows); });
  };
  const WarningSink warn = [&](std::size_t /*statement*/,
                               const std::vector<StatementWarning>& some) {
    warnings.insert(warnings.end(), some.begin(), some.end());
  };
  With(host, call,
       [&](auto& world) { return world.Query(statements, parameters, keep, call.stop(), warn); });
  return py::make_tuple(Share(std::move(rows)), warnings);
}

// Other threads may use the world between the ticks.
template <class Host>
void RunTicks(Host& host, Call& call, std::uint64_t ticks, double dt, Series& series) {
  call.Run([&] {
    host.Use(call, [&](const auto& world) { series.Try(world, call.stop()); });
    while (series.ticks() < ticks && series.Add(host.TickAndSelect(call, dt, series))) {
      // Check here, since a quick reply arrives before the stop is polled.
      if constexpr (Host::kIsRemote) call.Check();
    }
  });
}

template <class Host>
std::map<std::string, Parameters> ComponentsOf(Host& host, std::uint64_t entity) {
  std::map<std::string, Parameters> by_name;
  for (Record& record :
       With(host, [&](auto& world) { return world.Components(Entity::FromBits(entity)); }))
    by_name[record.name] = std::move(record.fields);
  return by_name;
}

template <class Host>
py::class_<Host, std::shared_ptr<Host>> BindWorld(py::module_& module, const char* name) {
  return py::class_<Host, std::shared_ptr<Host>>(module, name)
      .def("apply",
           [](Host& host, Call& call, LendingBatch& batch) {
             if constexpr (Host::kIsRemote) batch.OwnAll();
             return ToPython(
                 With(host, call, [&](auto& world) { return world.Apply(batch, call.stop()); }));
           })
      .def("query", Query<Host>)
      .def("run", RunTicks<Host>)
      .def("components", ComponentsOf<Host>)
      .def("is_alive",
           [](Host& host, std::uint64_t entity) {
             return With(host,
                         [&](auto& world) { return world.IsAlive(Entity::FromBits(entity)); });
           })
      .def("name_of",
           [](Host& host, std::uint64_t entity) {
             return With(host, [&](auto& world) { return world.NameOf(Entity::FromBits(entity)); });
           })
      .def("named",
           [](Host& host, const std::string& entity) {
             return With(host, [&](auto& world) { return world.Named(entity); }).bits();
           })
      .def("resource",
           [](Host& host, const std::string& resource) {
             return With(host,
                         [&](auto& world) {
                           return world.GetResource(OrThrow(world.Describe(resource)).id);
                         })
                 .fields;
           })
      .def("revision",
           [](Host& host) { return With(host, [](auto& world) { return world.Revision(); }); })
      .def("hash", [](Host& host) { return With(host, [](auto& world) { return world.Hash(); }); })
      .def("schema",
           [](Host& host) {
             return ToPython(With(host, [](auto& world) { return world.Describe(); }));
           })
      .def("stats",
           [](Host& host) {
             return ToPython(With(host, [](auto& world) { return world.Stats(); }));
           })
      .def("save", [](Host& host, Call& call, const std::string& path) {
        call.Run([&] {
          auto file = OpenFile<std::ofstream>(path);
          host.Save(call, file);
        });
      });
}

}  // namespace orrery::python
