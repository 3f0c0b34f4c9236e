// Component types as data, for types that are known only at run time.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orrery/value.h"

namespace orrery {

enum class ScalarType : std::uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF32,
  kF64,
  kString,
  kBytes,
  kEntity,
};

// A scalar, or a fixed array of them.
struct FieldType {
  ScalarType scalar = ScalarType::kBool;
  std::uint32_t length = 0;  // 0 for a scalar.

  // Reads and writes the type as statements spell it: `f32`, `u8[4]`.
  static std::optional<FieldType> Parse(std::string_view text);
  std::string ToString() const;

  std::uint32_t elements() const { return length == 0 ? 1 : length; }

  friend bool operator==(FieldType, FieldType) = default;
};

struct Field {
  std::string name;  // Dotted for a member of a nested struct: `at.x`.
  FieldType type;
  Value default_value = {};  // Null stands for zero.

  friend bool operator==(const Field&, const Field&) = default;
};

// A component type or a resource. A component without fields is a tag.
struct Schema {
  std::string name;
  std::vector<Field> fields = {};

  friend bool operator==(const Schema&, const Schema&) = default;
};

// Names a component type or a resource in one world and its forks. It is never reused.
enum class ComponentId : std::uint32_t { kNone = 0 };

// One component of one entity. In a write, a field that is left out keeps its value, or takes its
// default if the component is new to the entity.
struct Record {
  ComponentId id = ComponentId::kNone;
  std::map<std::string, Value, std::less<>> fields = {};
  std::string name = {};  // Filled by reads. A write goes by it only if it has no id.

  friend bool operator==(const Record&, const Record&) = default;
};

struct ComponentInfo {
  ComponentId id = ComponentId::kNone;
  Schema schema;
  std::uint32_t version = 0;  // From 1; each ALTER raises it.

  friend bool operator==(const ComponentInfo&, const ComponentInfo&) = default;
};

// A statement system.
struct SystemInfo {
  std::string name;
  std::string statements;  // What stood between the braces.
  Parameters parameters;   // Those that it uses, as they were when it was created.

  friend bool operator==(const SystemInfo&, const SystemInfo&) = default;
};

// All that a world has declared.
struct WorldSchema {
  std::uint64_t revision = 0;
  std::vector<ComponentInfo> components;  // By name.
  std::vector<ComponentInfo> resources;   // By name.
  std::vector<SystemInfo> systems;        // In the order in which they run.
};

}  // namespace orrery
