#pragma once

#include <functional>
#include <vector>

#include "import/forms/sheet.h"
#include "orrery/batch.h"

namespace orrery::cli {

// Brings what an export has besides its entities into a world, which may have some of it already.
// Whatever the file says, this only creates things and sets resources.
class ExportedWorld {
 public:
  // Both must outlive it. Fails if the world has another type by one of the names.
  ExportedWorld(const Preamble& preamble, const WorldSchema& world);

  // Creates the types that the world lacks, and adds its components and kinds to the list.
  void AddTypes(std::vector<Schema>& types, Batch& batch) const;

  // The resources' values and the systems, which may name entities.
  void AddRest(const std::function<Entity(std::string_view)>& find_entity, Batch& batch,
               Notes& notes) const;

 private:
  const Preamble& preamble_;
  const WorldSchema& world_;
  WorldSchema all_;
  WorldSchema lacking_;
};

}  // namespace orrery::cli
