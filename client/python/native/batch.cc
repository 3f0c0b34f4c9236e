// Builds a batch's steps directly, since Batch's methods can't name or declare a type without an
// id.

#include "batch.h"

#include "orrery/internal/failure.h"
#include "values.h"

namespace orrery::python {
namespace {

using internal::Op;

template <class Enum>
Enum Choose(py::handle given, const char* what, std::initializer_list<std::string_view> names) {
  const auto name = given.cast<std::string>();
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) internal::Fail(Reason::kInvalidValue, "there is no ", what, " ", name);
  return static_cast<Enum>(found - names.begin());
}

Schema DeclarationOf(py::handle type) {
  Schema schema{
      .name = py::str(type.attr("name")),
      .options = {Choose<Storage>(type.attr("storage"), "storage", {"table", "sparse", "indexed"}),
                  type.attr("tracked").cast<bool>(), type.attr("finalizer").cast<bool>(),
                  type.attr("isotope").cast<bool>()}};
  for (const py::handle given : type.attr("fields")) {
    Field& field = schema.fields.emplace_back(
        Field{py::str(given.attr("name")), TypeNamed(given.attr("type").cast<std::string>()),
              FromPython(given.attr("default"))});
    if (const py::object ref = given.attr("ref"); !ref.is_none()) {
      field.reference = {
          py::str(ref.attr("kind")),
          Choose<OnDestroy>(ref.attr("on_destroy"), "on_destroy", {"restrict", "clear", "cascade"}),
          ref.attr("acyclic").cast<bool>()};
    }
  }
  return schema;
}

std::size_t BytesOfData(const Column& column) {
  return column.rows * column.type.elements() * internal::SizeOf(column.type.scalar);
}

// `given` is a name, a type and an array. Describes it in `column`, and returns the array's data.
const std::byte* Borrow(const py::tuple& given, std::size_t rows, Column& column,
                        LendingBatch& batch) {
  column = {py::str(given[0]), TypeNamed(given[1].cast<std::string>()), rows};
  const py::buffer_info& array = batch.arrays.emplace_back(given[2].cast<py::buffer>().request());
  if (PyBuffer_IsContiguous(array.view(), 'C') == 0 || internal::IsText(column.type.scalar) ||
      static_cast<std::size_t>(array.size * array.itemsize) != BytesOfData(column))
    internal::Fail(Reason::kInternal, "the array for ", column.name, " has another shape");
  return rows == 0 ? nullptr : static_cast<const std::byte*>(array.ptr);
}

// Moves the contents out of each Column, so no NumPy array may still refer to them.
internal::StepValues StepValuesOf(const py::tuple& given, std::size_t rows, LendingBatch& batch) {
  internal::StepValues values{.key = {.name = py::str(given[0])}};
  if (!given[1].is_none()) values.declaration = DeclarationOf(given[1]);
  if (py::isinstance<py::dict>(given[2])) {
    values.data = given[2].cast<Parameters>();
  } else if (!given[2].is_none()) {
    auto& columns = values.data.emplace<std::vector<Column>>();
    for (const py::handle one : given[2]) {
      Column& column = columns.emplace_back();
      const bool lends = py::isinstance<py::tuple>(one);
      if (!lends) std::swap(column, one.cast<Column&>());
      values.lent.push_back(lends ? Borrow(one.cast<py::tuple>(), rows, column, batch) : nullptr);
    }
  }
  return values;
}

void AddStep(LendingBatch& batch, py::handle op, std::size_t rows, std::string_view entities,
             const std::vector<py::tuple>& values, const std::vector<std::string>& removed) {
  internal::Step step{.op = Choose<Op>(op, "step",
                                       {"spawn", "destroy", "exchange", "set", "", "set_resource",
                                        "register", "", "", "", "emit"}),
                      .rows = rows};
  step.entities.resize(entities.size() / sizeof(Entity));
  entities.copy(reinterpret_cast<char*>(step.entities.data()),
                step.entities.size() * sizeof(Entity));
  for (const py::tuple& given : values) step.values.push_back(StepValuesOf(given, rows, batch));
  for (const std::string& name : removed)
    step.removed.push_back({.name = name, .may_be_unknown = true});
  internal::ProgramOf(batch).steps.push_back(std::move(step));
}

}  // namespace

void LendingBatch::OwnAll() {
  for (internal::Step& step : internal::ProgramOf(*this).steps) {
    for (internal::StepValues& values : step.values) {
      for (std::size_t i = 0; i < values.lent.size(); ++i) {
        Column& column = std::get<std::vector<Column>>(values.data)[i];
        if (values.lent[i] != nullptr)
          column.data.assign(reinterpret_cast<const char*>(values.lent[i]), BytesOfData(column));
      }
      values.lent.clear();
    }
  }
}

void BindBatch(py::module_& module) {
  py::class_<LendingBatch>(module, "Batch")
      .def(py::init<>())
      .def("step", AddStep)
      .def("set_name",
           [](LendingBatch& batch, std::uint64_t entity, const py::str& name) {
             batch.SetName(Entity::FromBits(entity), std::string(name));
           })
      .def("execute",
           [](LendingBatch& batch, const py::str& statements, Parameters parameters) {
             batch.Execute(std::string(statements), std::move(parameters));
           })
      .def("call", &Batch::CallWith)
      .def("require_revision", &Batch::RequireRevision)
      .def("skip_dead", &Batch::SkipDeadEntities)
      .def("dry_run", &Batch::DryRun)
      .def("set_request_id", &Batch::SetRequestId);
}

}  // namespace orrery::python
