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
  kDate,
};

// A scalar, or a fixed array of them.
struct FieldType {
  ScalarType scalar = ScalarType::kBool;
  std::uint32_t length = 0;  // 0 for a scalar.

  // Parses and formats the type as statements spell it: `f32`, `u8[4]`.
  static std::optional<FieldType> Parse(std::string_view text);
  std::string ToString() const;

  std::uint32_t elements() const { return length == 0 ? 1 : length; }

  friend bool operator==(FieldType, FieldType) = default;
};

// What happens to a reference when its target is destroyed.
enum class OnDestroy : std::uint8_t {
  kRestrict,  // The commit is refused, unless it also removes the reference.
  kClear,     // The field becomes null.
  kCascade,   // The entity that holds the reference is destroyed too.
};

// Makes a field of entities a `ref`: each is null or alive.
struct Reference {
  std::string kind = {};  // If not empty, the kind that a target must have.
  OnDestroy on_destroy = OnDestroy::kRestrict;
  bool acyclic = false;  // Following this field never leads back to where it began.

  friend bool operator==(const Reference&, const Reference&) = default;
};

struct Field {
  std::string name;  // Dotted for a member of a nested struct: `at.x`.
  FieldType type;
  Value default_value = {};  // Null stands for zero.
  std::optional<Reference> reference = {};

  friend bool operator==(const Field&, const Field&) = default;
};

// Where a component's values are kept. It changes only speed, memory and the order of rows.
enum class Storage : std::uint8_t {
  kTable,    // In the archetype's columns: the fastest to iterate.
  kSparse,   // Packed outside the archetype, so adding and removing moves nothing else.
  kIndexed,  // Outside the archetype, at the entity's index.
};

struct ComponentOptions {
  Storage storage = Storage::kTable;
  bool tracked = false;    // The world records when the component was added, changed and removed.
  bool finalizer = false;  // An entity that has it outlives Destroy, as Terminating.
  bool isotope = false;    // An entity may have one value for each discriminant.

  friend bool operator==(const ComponentOptions&, const ComponentOptions&) = default;
};

using Discriminant = std::uint32_t;

enum class Presence : std::uint8_t { kRequired, kOptional, kAuto };

// A component that the entities of a kind must or may have.
struct KindMember {
  std::string component;
  Presence presence = Presence::kRequired;
  std::string initializer = {};  // For kAuto, the text between the braces: `value: 10`.

  friend bool operator==(const KindMember&, const KindMember&) = default;
};

// Finds the entities whose component has given values in some fields.
struct IndexDeclaration {
  std::string name;  // Unique among the world's indexes.
  std::vector<std::string> fields;
  bool unique = false;

  friend bool operator==(const IndexDeclaration&, const IndexDeclaration&) = default;
};

// A condition that no value of a component may make false.
struct CheckDeclaration {
  std::string name;
  std::string condition;  // The text between the parentheses: `Account.gold >= 0`.

  friend bool operator==(const CheckDeclaration&, const CheckDeclaration&) = default;
};

// A component type, a resource or a kind. A component without fields is a tag, and to a query, so
// is a kind.
struct Schema {
  std::string name;
  std::vector<Field> fields = {};
  ComponentOptions options = {};
  std::optional<std::vector<KindMember>> members = {};  // Set for a kind.
  std::vector<IndexDeclaration> indexes = {};
  std::vector<CheckDeclaration> checks = {};

  friend bool operator==(const Schema&, const Schema&) = default;
};

// Names a component type or a resource in one world and its forks. It is never reused.
enum class ComponentId : std::uint32_t { kNone = 0 };

// One component of one entity. In a write, a field that is left out keeps its value, or takes its
// default if the component is new to the entity.
struct Record {
  ComponentId id = ComponentId::kNone;
  std::map<std::string, Value, std::less<>> fields = {};
  // Set by reads. A write uses the name only if `id` is kNone. An isotope's name looks like
  // `Cargo[3]`.
  std::string name = {};

  friend bool operator==(const Record&, const Record&) = default;
};

struct ComponentInfo {
  ComponentId id = ComponentId::kNone;
  Schema schema;
  std::uint32_t version = 0;                          // From 1; each ALTER raises it.
  std::map<Discriminant, ComponentId> isotopes = {};  // Every isotope ever written.

  friend bool operator==(const ComponentInfo&, const ComponentInfo&) = default;
};

// A type of event.
struct EventInfo {
  Schema schema;                 // It has only a name and fields.
  std::uint64_t keep = 100'000;  // The minimum number of recent events kept for watches.

  friend bool operator==(const EventInfo&, const EventInfo&) = default;
};

// When a statement system runs.
struct SystemOptions {
  enum class OnError : std::uint8_t {
    kPause,  // The tick is undone, and a running world pauses.
    kSkip,   // Only the system's work of that tick is undone.
  };

  std::uint64_t every = 1;  // Runs on ticks whose number, from 0, is a multiple of this.
  OnError on_error = OnError::kPause;
  bool enabled = true;

  friend bool operator==(const SystemOptions&, const SystemOptions&) = default;
};

// A statement system.
struct SystemInfo {
  std::string name;
  std::string statements;  // The text between the braces.
  Parameters parameters;   // The parameters that it uses, with their values at its creation.
  SystemOptions options = {};

  friend bool operator==(const SystemInfo&, const SystemInfo&) = default;
};

// A function, a procedure or a query.
struct RoutineInfo {
  // The player event on which a server calls the procedure automatically.
  enum class Trigger : std::uint8_t { kNone, kConnect, kDisconnect };

  struct Argument {
    std::string name;  // Without the $.
    std::string type;  // As a statement spells it: a field's type, or a component.

    friend bool operator==(const Argument&, const Argument&) = default;
  };

  std::string name;
  std::vector<Argument> arguments;
  std::string body;       // The text after AS, or between the braces.
  Parameters parameters;  // As in SystemInfo.
  bool granted = false;   // Whether players may call it.
  Trigger trigger = Trigger::kNone;

  friend bool operator==(const RoutineInfo&, const RoutineInfo&) = default;
};

// All that a world has declared.
struct WorldSchema {
  std::uint64_t revision = 0;
  std::vector<ComponentInfo> components;     // By name.
  std::vector<ComponentInfo> resources;      // By name.
  std::vector<SystemInfo> systems;           // In the order in which they run.
  std::vector<ComponentInfo> kinds;          // By name.
  std::vector<RoutineInfo> functions = {};   // By name.
  std::vector<RoutineInfo> procedures = {};  // By name.
  bool random_per_system = false;            // As ALTER WORLD sets it.
  std::vector<EventInfo> events = {};        // By name.
  std::vector<RoutineInfo> queries = {};     // By name.
};

}  // namespace orrery
