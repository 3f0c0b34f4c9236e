#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "orrery/schema.h"

namespace orrery::internal {

struct Layout;

// Identifies a C++ type. It is a hash of the type's name and layout, so it is the same in every
// shared library of a process.
using TypeKey = std::uint64_t;
inline constexpr TypeKey kNoType = 0;
inline constexpr TypeKey kTypeNotSeenYet = 1;

// How to handle values that can't be copied as bytes.
struct Lifecycle {
  // If it throws, it has constructed nothing.
  void (*copy)(const Layout&, std::byte* to, const std::byte* from, std::size_t count);
  void (*move)(const Layout&, std::byte* to, std::byte* from);
  void (*move_assign)(const Layout&, std::byte* to, std::byte* from);
  void (*destroy)(const Layout&, std::byte* values, std::size_t count);
  bool move_may_throw;
};

// A schema, and where its fields lie in memory.
struct Layout {
  Schema schema;
  std::vector<std::uint32_t> offsets;  // Of each field.
  std::uint32_t size = 0;              // 0 for a tag.
  std::uint32_t alignment = 1;
  const Lifecycle* lifecycle = nullptr;  // Null if values are plain bytes.

  // The rest is set only if the layout is that of a C++ type.
  TypeKey key = kNoType;
  std::string cpp_name;                        // With its namespace.
  void (*construct)(std::byte* at) = nullptr;  // Makes a `T{}`.
  bool local = false;                          // The type lacks ORRERY_COMPONENT.
  std::vector<const Layout*> members;          // Of a kind, in the order of its schema.

  std::optional<std::size_t> FindField(std::string_view name) const;

  // Like FindField, but fails with kUnknownField and a suggestion.
  std::size_t FieldNamed(std::string_view name) const;
};

using LayoutPtr = std::shared_ptr<const Layout>;

// A non-owning pointer, for the layout of a C++ type, which lasts as long as the process.
inline LayoutPtr Unowned(const Layout& layout) { return {LayoutPtr(), &layout}; }

// Fails with kSchemaMismatch, for two C++ types that have the same component name.
[[noreturn]] void RefuseNamesake(const Layout& known, const Layout& other);

// Lays out a schema as a C++ compiler would. Fails if the schema is not valid.
Layout MakeLayout(Schema schema);

// Fails unless the names, types and defaults are valid. Converts each default to its field's type,
// or to null if it is zero.
void NormalizeSchema(Schema& schema);

// Formats and parses `Cargo[3]`. A name without such a suffix has no discriminant.
std::string IsotopeName(std::string_view family, Discriminant discriminant);
std::pair<std::string_view, std::optional<Discriminant>> SplitIsotope(std::string_view name);

// A memcpy that is a few instructions for the sizes that most components have. Its loads don't
// overlap, since a load that spans two recent stores has to wait for both.
inline void CopyBytes(std::byte* to, const std::byte* from, std::size_t size) {
  if (size == 12) {
    std::memcpy(to, from, 12);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else if (size == 8) {
    std::memcpy(to, from, 8);
  } else if (size == 16) {
    std::memcpy(to, from, 16);
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace orrery::internal
