#include "values.h"

#include <datetime.h>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::python {
namespace {

using internal::Fail;

// Set once, under the GIL, and kept until the process ends.
py::handle ValuesModule() {
  static PyObject* module = nullptr;
  if (module == nullptr) {
    PyDateTime_IMPORT;
    module = py::module_::import("orrery._values").release().ptr();
  }
  return module;
}

Value FromInteger(py::handle object) {
  if (!PyLong_CheckExact(object.ptr()) && py::isinstance(object, ValuesModule().attr("Entity")))
    return Entity::FromBits(object.cast<std::uint64_t>());
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return number;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  Fail(Reason::kInvalidValue, "an integer must fit 64 bits; give a larger one as a float");
}

}  // namespace

Columns Share(Table table) {
  Columns columns;
  for (Column& column : table.columns)
    columns.push_back(std::make_shared<Column>(std::move(column)));
  return columns;
}

py::str TextOf(std::string_view bytes) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

FieldType TypeNamed(std::string_view name) {
  const std::optional<FieldType> type = FieldType::Parse(name);
  if (!type.has_value()) Fail(Reason::kInvalidValue, "there is no field type ", name);
  return *type;
}

Value FromPython(py::handle object, bool in_array) {
  const py::handle values = ValuesModule();
  PyObject* const raw = object.ptr();
  if (object.is_none()) return {};
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return FromInteger(object);
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyUnicode_Check(raw)) return std::string(py::reinterpret_borrow<py::str>(object));
  if (PyBytes_Check(raw))
    return Bytes(PyBytes_AS_STRING(raw), PyBytes_AS_STRING(raw) + PyBytes_GET_SIZE(raw));
  if (PyDate_CheckExact(raw)) {
    return CalendarDate::Of(PyDateTime_GET_YEAR(raw), PyDateTime_GET_MONTH(raw),
                            PyDateTime_GET_DAY(raw))
        .value();
  }
  if (!PyList_Check(raw) && !PyTuple_Check(raw))
    return FromPython(values.attr("plain")(object), in_array);
  if (in_array) Fail(Reason::kInvalidValue, "an array can't hold arrays");
  Value::Array elements;
  for (const py::handle element : object) elements.push_back(FromPython(element, true));
  return elements;
}

py::object ToPython(const Value& value) {
  return internal::VisitValue(
      []<class T>(const T& held) -> py::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return py::none();
        } else if constexpr (std::is_same_v<T, Bytes>) {
          return py::bytes(reinterpret_cast<const char*>(held.data()), held.size());
        } else if constexpr (std::is_same_v<T, Entity>) {
          return ValuesModule().attr("Entity")(held.bits());
        } else if constexpr (std::is_same_v<T, CalendarDate>) {
          return ValuesModule().attr("date_of")(held.days());
        } else if constexpr (std::is_same_v<T, Value::Array>) {
          return py::tuple(py::cast(held));
        } else {
          return py::cast(held);
        }
      },
      value);
}

py::object ToPython(StatementResult result) {
  return py::make_tuple(result.revision, Share(std::move(result.rows)), result.touched,
                        Handles{std::move(result.spawned)}, result.cascaded, result.warnings);
}

py::object ToPython(BatchResult result) {
  py::list statements;
  for (StatementResult& statement : result.statements)
    statements.append(ToPython(std::move(statement)));
  return py::make_tuple(result.revision, Handles{std::move(result.spawned)}, statements,
                        result.added, result.skipped);
}

py::object ToPython(WatchUpdate update) {
  Table revisions{{Column::Of<std::uint64_t>("revision", update.revisions)}};
  return py::make_tuple(update.revision, update.reset, Share(std::move(update.enter)),
                        Share(std::move(update.change)), Handles{std::move(update.leave)},
                        ToPython(update.failure), Share(std::move(revisions)), update.gap);
}

}  // namespace orrery::python
