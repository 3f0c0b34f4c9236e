// An import never holds a sheet's rows. It profiles the columns, maps them to fields, reads the
// sheet for its ids, names and gaps if need be, and then packs its rows into one batch. The first
// rows serve as the profile unless later ones contradict them; then the import restarts with a
// profile of all rows. Nothing is sent until all of that has worked.

#pragma once

#include <cstdint>
#include <vector>

#include "import/column_readers.h"
#include "import/mapping.h"
#include "packed_batch.h"

namespace orrery::cli {

struct ImportOptions {
  MappingOptions mapping;
  ValueOptions values;
};

struct Import {
  internal::PackedBatch batch;
  std::uint64_t rows = 0;
  std::vector<Schema> created;
};

Import PrepareImport(Sheet& sheet, const RemoteWorld& world, const ImportOptions& options,
                     const Progress& progress, Notes& notes);

}  // namespace orrery::cli
