#pragma once

// How two worlds differ. Entities are matched by handle, and components and fields by name.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/reader.h"

namespace orrery {

struct Difference {
  enum class Kind : std::uint8_t {
    kResource,  // `subject` is a field, such as `Weather.wind`.
    kEntity,    // The entity is alive in only one world. `left` and `right` say which.
    kName,
    kComponent,  // The entity has `subject` in only one world. `left` and `right` say which.
    kField,      // `subject` is a field, such as `Position.x`.
  };

  Kind kind = Kind::kField;
  std::string subject;
  Entity entity;
  Value left;
  Value right;

  friend bool operator==(const Difference&, const Difference&) = default;
};

// How many entities differ in one way.
struct DifferenceCount {
  Difference::Kind kind = Difference::Kind::kField;
  std::string subject;
  std::uint64_t entities = 0;
  std::uint64_t only_left = 0;  // Counted among `entities`; for kEntity and kComponent.
  std::uint64_t only_right = 0;

  friend bool operator==(const DifferenceCount&, const DifferenceCount&) = default;
};

struct WorldDiff {
  // Each has its world's revision, and the declarations that the other world lacks or declares
  // differently.
  WorldSchema left;
  WorldSchema right;
  std::vector<Difference> resources;
  std::vector<DifferenceCount> counts;  // By kind, then subject.

  // The revision, tick, seed and order of rows don't count.
  bool equal() const;
};

// Returning an error ends the diff.
using DifferenceSink = std::function<absl::Status(const Difference&)>;

// Passes each difference in an entity to `rows`, if that is set. Pages that a fork still shares
// with its parent are skipped.
absl::StatusOr<WorldDiff> Diff(const Reader& left, const Reader& right,
                               const DifferenceSink& rows = {}, const Stop& stop = {});

}  // namespace orrery
