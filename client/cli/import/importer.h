// An import reads a file whole into a Sheet, profiles its columns, maps them to fields, and makes
// one batch of it. Nothing is sent until all of that has worked.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "import/mapping.h"
#include "orrery/remote_world.h"

namespace orrery::cli {

struct ImportOptions {
  MappingOptions mapping;
  std::optional<char> decimal;
  std::vector<std::string> missing;  // Words that stand for an empty cell.
};

struct Import {
  Batch batch;
  std::uint64_t rows = 0;
  std::vector<Schema> created;
};

Import PrepareImport(Sheet sheet, const RemoteWorld& world, const ImportOptions& options,
                     Notes& notes);

}  // namespace orrery::cli
