// Columns expose their bytes through the buffer protocol, so the module needs no NumPy headers.

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "series.h"
#include "values.h"

namespace orrery::python {
namespace {

using internal::Fail;

py::buffer_info BufferOf(void* data, std::size_t bytes) {
  return {static_cast<std::uint8_t*>(data), static_cast<py::ssize_t>(bytes)};
}

Column ColumnOfBytes(std::string name, std::string_view type, std::size_t rows,
                     const py::buffer& data) {
  const py::buffer_info bytes = data.request();
  if (PyBuffer_IsContiguous(bytes.view(), 'C') == 0) Fail(Reason::kInternal, "a buffer has gaps");
  Column column{std::move(name), TypeNamed(type), rows,
                std::string(static_cast<const char*>(bytes.ptr), bytes.size * bytes.itemsize)};
  internal::CheckColumnShape(column, rows);
  return column;
}

Column ColumnOfValues(std::string name, std::string_view type, const py::list& values) {
  Column column{std::move(name), TypeNamed(type)};
  for (const py::handle value : values) {
    const absl::Status added = internal::Catch([&] { OrThrow(column.Append(FromPython(value))); });
    if (!added.ok()) Fail(ReasonOf(added), "in row ", column.rows, ", ", added.message());
  }
  return column;
}

py::list ValuesOf(const Column& column) {
  py::list values(column.rows);
  for (std::size_t row = 0; row < column.rows; ++row) {
    const bool text = column.type == FieldType{ScalarType::kString} && !column.IsNull(row);
    values[row] = text ? TextOf(internal::TextAt(column, row)) : ToPython(column[row]);
  }
  return values;
}

py::bytes PackColumns(const Columns& columns) {
  internal::Encoder out;
  out.Number(internal::kFormatVersion);
  for (const auto& column : columns) out.Put(*column);
  out.Fixed(internal::Checksum(out.bytes));
  return out.bytes;
}

Columns UnpackColumns(std::string_view bytes) {
  const std::string_view body =
      bytes.substr(0, bytes.size() - std::min<std::size_t>(bytes.size(), 8));
  if (internal::Decoder(bytes.substr(body.size())).Fixed<std::uint64_t>() !=
      internal::Checksum(body))
    Fail(Reason::kDataLoss, "a saved table is damaged");
  internal::Decoder in(body);
  internal::CheckFormatVersion(in.Number(UINT32_MAX));
  Table table;
  while (!in.AtEnd()) {
    table.columns.push_back(in.TakeColumn());
    internal::CheckColumnShape(table.columns.back(), table.size());
  }
  return Share(std::move(table));
}

Columns JoinTables(const std::vector<Columns>& tables) {
  Table all;
  for (const Columns& columns : tables) {
    Table part;
    for (const auto& column : columns) part.columns.push_back(*column);
    AppendAlike(std::move(part), all);
  }
  return Share(std::move(all));
}

Columns SliceColumns(const Columns& columns, std::size_t first, std::size_t count) {
  Table part;
  for (const auto& column : columns) {
    const std::size_t begin = std::min(first, column->rows);
    internal::AppendRows(*column, begin, std::min(count, column->rows - begin),
                         part.columns.emplace_back(Column{column->name, column->type}));
  }
  return Share(std::move(part));
}

}  // namespace

void BindColumns(py::module_& module) {
  py::class_<Column, std::shared_ptr<Column>>(module, "Column", py::buffer_protocol())
      .def_static("of_bytes", ColumnOfBytes)
      .def_static("of_values", ColumnOfValues)
      .def_readwrite("name", &Column::name)
      .def_readonly("rows", &Column::rows)
      .def_property_readonly("type", [](const Column& column) { return column.type.ToString(); })
      .def_property_readonly("nulls", [](const Column& column) { return py::bytes(column.nulls); })
      .def("values", ValuesOf)
      .def_buffer([](Column& column) { return BufferOf(column.data.data(), column.data.size()); });
  py::class_<Handles>(module, "Handles", py::buffer_protocol()).def_buffer([](Handles& handles) {
    static Entity none;  // NumPy treats a null address as a failed allocation.
    return BufferOf(handles.entities.empty() ? &none : handles.entities.data(),
                    handles.entities.size() * sizeof(Entity));
  });
  module.def("pack", PackColumns)
      .def("unpack", UnpackColumns)
      .def("join", JoinTables)
      .def("slice", SliceColumns);
}

}  // namespace orrery::python
