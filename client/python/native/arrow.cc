// Exports a table through Arrow's C stream interface, as one record batch. Text is shared with the
// column, and numbers are copied.

#include <array>
#include <deque>

#include "orrery/internal/failure.h"
#include "values.h"

namespace orrery::python {
namespace {

// The interface fixes the layouts of these three.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

// What one schema or array points to. Each child has its own, since a consumer may move a child out
// of its parent.
template <class Node>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  void Adopt(const Node& child) { addresses.push_back(&children.emplace_back(child)); }
  const char* Keep(std::string bytes) { return kept.emplace_back(std::move(bytes)).c_str(); }

  static Node Finish(std::unique_ptr<Owned> owned, Node node) {
    node.n_children = std::ssize(owned->addresses);
    node.children = owned->addresses.data();
    node.release = [](Node* released) {
      delete static_cast<Owned*>(released->private_data);
      released->release = nullptr;
    };
    node.private_data = owned.release();
    return node;
  }

  std::deque<Node> children;
  std::vector<Node*> addresses;
  std::deque<std::string> kept;
  std::array<const void*, 3> buffers = {};
  std::shared_ptr<Column> column;
};

std::string Counted(std::string_view text) {
  const auto size = static_cast<std::int32_t>(text.size());
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)).append(text);
}

ArrowSchema SchemaOf(const std::string& name, FieldType type, bool entities) {
  // In the order of ScalarType.
  static constexpr std::array kFormats = {"b", "c", "s", "i", "l", "C", "S",  "I",
                                          "L", "f", "g", "U", "Z", "L", "tdD"};
  constexpr std::int64_t kNullable = 2;
  auto owned = std::make_unique<Owned<ArrowSchema>>();
  ArrowSchema schema{.format = kFormats.at(static_cast<std::size_t>(type.scalar)),
                     .name = owned->Keep(name),
                     .flags = kNullable};
  if (entities)
    schema.metadata =
        owned->Keep(std::string("\1\0\0\0", 4) + Counted("orrery") + Counted("entity"));
  if (type.length > 0) {
    schema.format = owned->Keep(internal::Cat("+w:", type.length));
    owned->Adopt(SchemaOf("item", {type.scalar}, false));
  }
  return Owned<ArrowSchema>::Finish(std::move(owned), schema);
}

template <class F>
std::string BitsOf(std::size_t count, F is_set) {
  std::string bits((count + 63) / 64 * 8, '\0');
  for (std::size_t i = 0; i < count; ++i)
    bits[i / 8] = static_cast<char>(bits[i / 8] | (is_set(i) ? 1 << i % 8 : 0));
  return bits;
}

// With `elements`, returns the child array that holds the elements of an array column.
ArrowArray ArrayOf(const std::shared_ptr<Column>& column, bool elements) {
  auto owned = std::make_unique<Owned<ArrowArray>>();
  const ScalarType scalar = column->type.scalar;
  const bool list = column->type.length > 0 && !elements;
  const std::size_t count = column->rows * (elements ? column->type.length : 1);
  ArrowArray array{.length = static_cast<std::int64_t>(count),
                   .n_buffers = list ? 1 : 2,
                   .buffers = owned->buffers.data()};
  const bool handles = scalar == ScalarType::kEntity && !list;
  if (handles || (!elements && !column->nulls.empty())) {
    const std::span<const Entity> entities =
        handles ? column->Values<Entity>() : std::span<const Entity>();
    owned->buffers[0] = owned->Keep(BitsOf(count, [&](std::size_t i) {
      const bool null = handles ? !entities[i] : column->IsNull(i);
      array.null_count += null ? 1 : 0;
      return !null;
    }));
  }
  owned->column = column;
  if (list) {
    owned->Adopt(ArrayOf(column, true));
  } else if (scalar == ScalarType::kBool) {
    owned->buffers[1] =
        owned->Keep(BitsOf(count, [&](std::size_t i) { return column->data[i] != 0; }));
  } else if (scalar == ScalarType::kString || scalar == ScalarType::kBytes) {
    std::string offsets(sizeof(std::uint64_t), '\0');
    offsets.append(reinterpret_cast<const char*>(column->ends.data()),
                   count * sizeof(std::uint64_t));
    owned->buffers[1] = owned->Keep(std::move(offsets));
    owned->buffers[array.n_buffers++] = column->data.data();
  } else {
    // A copy, since NumPy may write to the column, and Arrow's readers expect no change.
    owned->buffers[1] = owned->Keep(column->data);
  }
  return Owned<ArrowArray>::Finish(std::move(owned), array);
}

struct Stream {
  static Stream& Of(ArrowArrayStream* stream) {
    return *static_cast<Stream*>(stream->private_data);
  }

  ArrowSchema Schema() const {
    auto owned = std::make_unique<Owned<ArrowSchema>>();
    for (const auto& column : columns)
      owned->Adopt(
          SchemaOf(column->name, column->type, column->type.scalar == ScalarType::kEntity));
    return Owned<ArrowSchema>::Finish(std::move(owned), {.format = "+s", .name = ""});
  }

  ArrowArray Next() {
    if (std::exchange(ended, true)) return {};
    auto owned = std::make_unique<Owned<ArrowArray>>();
    for (const auto& column : columns) owned->Adopt(ArrayOf(column, false));
    const ArrowArray rows{
        .length = columns.empty() ? 0 : static_cast<std::int64_t>(columns[0]->rows),
        .n_buffers = 1,
        .buffers = owned->buffers.data()};
    return Owned<ArrowArray>::Finish(std::move(owned), rows);
  }

  Columns columns;
  bool ended = false;
};

py::object StreamOf(Columns columns) {
  static constexpr const char* kCapsuleName = "arrow_array_stream";
  auto* const stream = new ArrowArrayStream{
      .get_schema =
          [](ArrowArrayStream* self, ArrowSchema* out) {
            return internal::Catch([&] { *out = Stream::Of(self).Schema(); }).ok() ? 0 : ENOMEM;
          },
      .get_next =
          [](ArrowArrayStream* self, ArrowArray* out) {
            return internal::Catch([&] { *out = Stream::Of(self).Next(); }).ok() ? 0 : ENOMEM;
          },
      .get_last_error = [](ArrowArrayStream* /*self*/) { return "out of memory"; },
      .release =
          [](ArrowArrayStream* self) {
            delete &Stream::Of(self);
            self->release = nullptr;
          },
      .private_data = new Stream{std::move(columns)}};
  return py::reinterpret_steal<py::object>(
      PyCapsule_New(stream, kCapsuleName, [](PyObject* capsule) {
        auto* const left =
            static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule, kCapsuleName));
        if (left->release != nullptr) left->release(left);
        delete left;
      }));
}

}  // namespace

void BindArrow(py::module_& module) { module.def("arrow_stream", StreamOf); }

}  // namespace orrery::python
