#include "module.h"

#include "call.h"
#include "orrery/limits.h"
#include "series.h"
#include "values.h"

namespace orrery::python {
namespace {

// NOLINTNEXTLINE(performance-unnecessary-value-param): as pybind11 has it.
void Translate(std::exception_ptr thrown) {
  try {
    if (thrown != nullptr) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const py::object raised = py::module_::import("orrery._raising")
                                  .attr("error_of")(ReasonName(error.reason()),
                                                    TextOf(internal::MessageOf(error.status())));
    PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
  }
}

void BindModule(py::module_& module) {
  py::register_local_exception_translator(Translate);
  module.attr("VERSION") = ORRERY_VERSION;
  module.def("set_memory_limit", SetMemoryLimit);
  module.def("normal", [](const Value& value) { return value; });
  py::class_<Call>(module, "Call").def(py::init<std::optional<double>, py::object>());
  py::class_<Series>(module, "Series")
      .def(py::init<std::string, std::string, Parameters>())
      .def_property_readonly("ticks", &Series::ticks)
      .def_property_readonly("warnings", &Series::warnings)
      .def("take", &Series::Take);
  BindColumns(module);
  BindArrow(module);
  BindBatch(module);
  BindEmbedded(module);
  BindRemote(module);
}

}  // namespace
}  // namespace orrery::python

PYBIND11_MODULE(_native, module) { orrery::python::BindModule(module); }
