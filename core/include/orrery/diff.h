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
    kResource,  // `subject` is such as `Weather.wind`.
    kEntity,    // It is alive in only one world. `left` and `right` say which.
    kName,
    kComponent,  // The entity has `subject` in only one world. `left` and `right` say which.
    kField,      // `subject` is such as `Position.x`.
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
  std::uint64_t only_left = 0;  // Of those, for kEntity and kComponent.
  std::uint64_t only_right = 0;

  friend bool operator==(const DifferenceCount&, const DifferenceCount&) = default;
};

struct WorldDiff {
  // Each has its world's revision, and the declarations that the other lacks or has otherwise.
  WorldSchema left;
  WorldSchema right;
  std::vector<Difference> resources;
  std::vector<DifferenceCount> counts;  // By kind, then subject.

  // The revision, tick, seed and order of rows don't count.
  bool equal() const;
};

// An error ends the diff.
using DifferenceSink = std::function<absl::Status(const Difference&)>;

// Gives each difference of an entity to `rows`, if that is set. It skips the pages that a fork
// still shares with its parent.
absl::StatusOr<WorldDiff> Diff(const Reader& left, const Reader& right,
                               const DifferenceSink& rows = {}, const Stop& stop = {});

}  // namespace orrery
