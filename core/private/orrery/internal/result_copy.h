#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "orrery/watch.h"

namespace orrery::internal {

// A query's result, as a watch's updates make it.
class ResultCopy {
 public:
  // Fails if the update doesn't fit the rows. It costs a copy of them, unless it is empty.
  void Apply(WatchUpdate update);

  std::uint64_t revision() const { return revision_; }
  // An update replaces it, and never changes it.
  const std::shared_ptr<const Table>& rows() const { return rows_; }

 private:
  std::uint64_t revision_ = 0;
  std::shared_ptr<const Table> rows_ = std::make_shared<const Table>();
  std::unordered_map<Entity, std::uint32_t> places_;  // Made on first need.
};

}  // namespace orrery::internal
