#pragma once

#include <functional>
#include <vector>

#include "import/forms/sheet.h"
#include "orrery/batch.h"

namespace orrery::cli {

// Imports an export's declarations and resources into a world, which may have some of them already.
// Whatever the file says, this only creates things and sets resources.
class ExportedWorld {
 public:
  // The arguments must outlive this object. Fails if the world declares one of the export's types
  // differently.
  ExportedWorld(const Preamble& preamble, const WorldSchema& world);

  // Creates the types that the world lacks, and appends the new components and kinds to `types`.
  void AddTypes(std::vector<Schema>& types, Batch& batch) const;

  // Adds the resources' values and the systems, which may name entities.
  void AddRest(const std::function<Entity(std::string_view)>& find_entity, Batch& batch,
               Notes& notes) const;

 private:
  const Preamble& preamble_;
  const WorldSchema& world_;
  WorldSchema all_;
  WorldSchema lacking_;
};

}  // namespace orrery::cli
