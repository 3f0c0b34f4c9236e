#pragma once

// Packed columns as arrays of a user's structs.

#include <vector>

#include "open_world.h"

namespace orrery::internal {

// One term's rows of a chunk.
class Structs {
 public:
  explicit Structs(const Layout& type) : type_(&type) {}

  void Load(const ComponentRows& rows, std::size_t count);
  void* At(std::size_t row) const { return page_.data() + row * type_->size; }

  // Adds a Set of the rows that differ from what was read.
  void AddChanges(const ComponentRows& read, const std::vector<Entity>& entities,
                  Batch& changes) const;

 private:
  const Layout* type_;
  Page page_;
};

// Cuts a chunk into runs in which each optional component is present in all rows or in none.
void VisitRuns(const RowChunk& chunk, const std::vector<Structs>& structs,
               absl::FunctionRef<void(const StructRun&)> visit);

}  // namespace orrery::internal
