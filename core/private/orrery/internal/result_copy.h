#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "orrery/watch.h"

namespace orrery::internal {

// A copy of a query's result, kept current by a watch's updates.
class ResultCopy {
 public:
  // Fails if the update doesn't fit the rows. Copies the rows, unless the update is empty.
  void Apply(WatchUpdate update);

  std::uint64_t revision() const { return revision_; }
  // An update replaces the table, and never modifies it.
  const std::shared_ptr<const Table>& rows() const { return rows_; }

 private:
  std::uint64_t revision_ = 0;
  std::shared_ptr<const Table> rows_ = std::make_shared<const Table>();
  std::unordered_map<Entity, std::uint32_t> places_;  // Built on first use.
};

}  // namespace orrery::internal
