#pragma once

// Iteration over components that are known only at run time, as spans of their fields.
//
//   const std::vector columns = {ColumnRequest::Write(position), ColumnRequest::Read(velocity)};
//   world.EachSpan({}, columns, [&](const RowSpans& rows) {
//     const FieldSpan<float> x = rows[0].Field<float>("x");
//     const FieldSpan<const float> vx = rows[1].Field<const float>("x");
//     for (std::size_t i = 0; i < rows.size(); ++i) x[i] += vx[i] * dt;
//   });

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>

#include "orrery/entity.h"
#include "orrery/internal/layout.h"
#include "orrery/internal/scalar.h"
#include "orrery/schema.h"

namespace orrery {

// One component that an iteration asks for. An isotope has an id of its own.
struct ColumnRequest {
  static ColumnRequest Read(ComponentId id) { return {id, false, false}; }
  static ColumnRequest Write(ComponentId id) { return {id, true, false}; }
  static ColumnRequest ReadIfPresent(ComponentId id) { return {id, false, true}; }
  static ColumnRequest WriteIfPresent(ComponentId id) { return {id, true, true}; }

  ComponentId id = ComponentId::kNone;
  bool writes = false;
  bool optional = false;  // Entities that lack the component are visited too.
};

// One field of some rows, in place. The rows lie `stride` bytes apart.
template <class T>
class FieldSpan {
 public:
  FieldSpan(T* first, std::size_t rows, std::size_t stride, std::size_t length)
      : first_(first), rows_(rows), stride_(stride), length_(length) {}

  std::size_t size() const { return rows_; }
  std::size_t stride() const { return stride_; }
  T* data() const { return first_; }

  // For an array, its first element.
  T& operator[](std::size_t row) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(first_) + row * stride_);
  }
  std::span<T> Elements(std::size_t row) const { return {&(*this)[row], length_}; }

 private:
  T* first_;
  std::size_t rows_;
  std::size_t stride_;
  std::size_t length_;
};

// One component of some rows, whose values are contiguous.
class ComponentSpan {
 public:
  ComponentSpan(const internal::Layout& layout, void* data, std::size_t rows, bool writable)
      : layout_(&layout), data_(static_cast<std::byte*>(data)), rows_(rows), writable_(writable) {}

  // False if the component is optional and these rows lack it. The span is then empty.
  bool present() const { return data_ != nullptr; }
  std::size_t size() const { return present() ? rows_ : 0; }
  const Schema& schema() const { return layout_->schema; }

  // A field by name, or by position in the schema. T must be the field's C++ type (for an array,
  // the element type), and must be const unless the request writes. Otherwise this throws
  // OperationFailedError.
  template <class T>
  FieldSpan<T> Field(std::string_view name) const {
    return Field<T>(layout_->FieldNamed(name));
  }
  template <class T>
  FieldSpan<T> Field(std::size_t index) const {
    Expect(index, internal::ScalarTypeOf<std::remove_const_t<T>>(), !std::is_const_v<T>);
    return {present() ? reinterpret_cast<T*>(data_ + offset(index)) : nullptr, size(), stride(),
            schema().fields[index].type.elements()};
  }

  // The raw memory, for a binding to another language. Field i of row r is at `data() + r *
  // stride() + offset(i)`. mutable_data throws unless the request writes. A bool is one byte, which
  // must be 0 or 1, or else the world can't be saved.
  const std::byte* data() const { return data_; }
  std::byte* mutable_data() const;
  std::size_t stride() const { return layout_->size; }
  std::size_t offset(std::size_t field) const { return layout_->offsets.at(field); }

 private:
  void Expect(std::size_t index, ScalarType scalar, bool writes) const;

  const internal::Layout* layout_;
  std::byte* data_;
  std::size_t rows_;
  bool writable_;
};

// Some entities, and a span for each request. The spans are valid until the callback returns.
class RowSpans {
 public:
  RowSpans(std::span<const Entity> entities, std::span<const ComponentSpan> components)
      : entities_(entities), components_(components) {}

  std::size_t size() const { return entities_.size(); }
  std::span<const Entity> entities() const { return entities_; }

  // In the order of the requests. Throws OperationFailedError if there is no such request.
  const ComponentSpan& operator[](std::size_t request) const;

 private:
  std::span<const Entity> entities_;
  std::span<const ComponentSpan> components_;
};

using SpanVisitor = std::function<void(const RowSpans&)>;

}  // namespace orrery
