// Where each column of a file goes.

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/profile.h"
#include "orrery/schema.h"

namespace orrery::cli {

struct MappingOptions {
  std::string into;
  bool create = false;
  std::vector<std::string> ignored;  // Headers.
  bool flat = false;                 // With `into`, a dotted header makes no component.
  bool exported = false;             // Then `id` and `name` are never components.
};

// A component, kind or resource that some columns fill.
struct Target {
  struct Source {
    std::size_t column;
    std::size_t field;                          // In the schema.
    std::optional<std::uint32_t> element = {};  // Set if the column fills one element of an array.
  };

  std::string name;  // With its discriminant, if it is an isotope.
  Schema schema;     // A new target's fields have no types yet.
  bool is_new = false;
  bool in_every_row = false;
  std::optional<std::size_t> flag = {};  // A true/false column that says which rows have it.
  std::vector<Source> sources = {};
};

struct Mapping {
  std::vector<Target> targets;
  std::optional<std::size_t> id;
  // If so, ids need not be unique, and the world's names take precedence.
  bool id_is_field = false;
  std::optional<std::size_t> name;
  std::optional<std::size_t> terminating;
};

// The column with that header, whatever its letter case. `flag` is for the error.
std::size_t ColumnNamed(const Sheet& sheet, std::string_view header, std::string_view flag);

// Fails for a column that can't be mapped, so that no column is silently dropped.
Mapping MapColumns(const Sheet& sheet, std::span<const Profile> profiles,
                   std::span<const Schema> types, const MappingOptions& options, Notes& notes);

}  // namespace orrery::cli
