// How the core's values, columns and results cross into Python and back.

#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "module.h"
#include "orrery/batch.h"
#include "orrery/stats.h"
#include "orrery/watch.h"

namespace orrery {
struct ClusterInfo;
}

namespace orrery::python {

// A column is shared with the NumPy arrays that refer to its bytes.
using Columns = std::vector<std::shared_ptr<Column>>;
Columns Share(Table table);

// Entity handles, whose bytes are shared with NumPy arrays in the same way.
struct Handles {
  std::vector<Entity> entities;
};

// Replaces invalid UTF-8, since a message may have been truncated inside a character.
py::str TextOf(std::string_view bytes);

FieldType TypeNamed(std::string_view name);

Value FromPython(py::handle object, bool in_array = false);
py::object ToPython(const Value& value);

// These return tuples, as _native.pyi lists them.
py::object ToPython(StatementResult result);
py::object ToPython(BatchResult result);
py::object ToPython(WatchUpdate update);

// These return the classes of orrery._descriptions.
py::object ToPython(const ComponentInfo& type);
py::object ToPython(const WorldSchema& schema);
py::object ToPython(const WorldStats& stats);
py::object ToPython(const std::optional<TickFailure>& failure);
py::object ToPython(const ClusterInfo& cluster);

}  // namespace orrery::python

namespace pybind11::detail {

template <>
struct type_caster<orrery::Value> {
  PYBIND11_TYPE_CASTER(orrery::Value, const_name("object"));

  bool load(handle object, bool /*convert*/) {
    value = orrery::python::FromPython(object);
    return true;
  }
  static handle cast(const orrery::Value& from, return_value_policy /*policy*/, handle /*parent*/) {
    return orrery::python::ToPython(from).release();
  }
};

template <>
struct type_caster<orrery::StatementWarning> {
  static constexpr auto name = const_name("tuple[str, str]");

  static handle cast(const orrery::StatementWarning& from, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return pybind11::make_tuple(from.code, orrery::python::TextOf(from.message)).release();
  }
};

}  // namespace pybind11::detail
