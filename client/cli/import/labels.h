#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

#include "import/mapping.h"
#include "orrery/internal/mutex.h"
#include "orrery/remote_world.h"

namespace orrery::cli {

// Which entity a cell means: a row of the file, by its id or name, or else an entity of the world.
class Labels {
 public:
  // Fails for a name that is not valid, and for an id or a name that two rows have. The sheet's ids
  // and names must outlive it.
  Labels(const Sheet& sheet, const Mapping& mapping, const RemoteWorld& world);

  // For a row, its placeholder. Null if there is none. It is safe to call from many threads.
  Entity Find(std::string_view label);

  // What a cell of the column of names says.
  static std::string_view NameIn(Cell cell, const Sheet& sheet);

 private:
  using Rows = absl::flat_hash_map<std::string_view, std::uint32_t, std::hash<std::string_view>>;

  const RemoteWorld& world_;
  const bool exported_;
  Rows ids_;
  Rows names_;

  internal::Mutex mutex_;
  std::map<std::string, Entity, std::less<>> asked_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::cli
