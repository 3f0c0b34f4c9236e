// The parts of orrery._native. The package's Python modules are its only callers.

#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace orrery::python {

namespace py = pybind11;

void BindColumns(py::module_& module);
void BindArrow(py::module_& module);
void BindBatch(py::module_& module);
void BindEmbedded(py::module_& module);
void BindRemote(py::module_& module);

}  // namespace orrery::python
