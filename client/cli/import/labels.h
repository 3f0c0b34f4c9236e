#pragma once

#include <cstdint>
#include <span>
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
  // The arguments must outlive this object.
  Labels(const Sheet& sheet, const Mapping& mapping, const RemoteWorld& world)
      : sheet_(sheet), mapping_(mapping), world_(world) {}

  // Must be called for every block before any lookup. Fails for a name that is not valid, and for
  // an id or a name that two rows have.
  void Learn(const Block& block);

  // Looks up in bulk the labels that Find would otherwise ask the world about one by one.
  void Expect(std::span<const std::string> labels);

  // Returns the entity, which for a row of the file is its placeholder, or null if there is none.
  // It is safe to call from many threads.
  Entity Find(std::string_view label);

  // The entity name in a cell of the name column.
  static std::string_view NameIn(Cell cell, const Sheet& sheet);

 private:
  struct Row {
    Entity placeholder;  // Null if several rows have the label.
    std::uint64_t line;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <class T>
  using ByLabel = absl::flat_hash_map<std::string, T, Hash, std::equal_to<>>;

  void Learn(const Block& block, std::size_t column, ByLabel<Row>& rows);
  std::string_view Bare(std::string_view label) const;
  std::optional<Entity> FindInFile(std::string_view bare) const;

  const Sheet& sheet_;
  const Mapping& mapping_;
  const RemoteWorld& world_;
  ByLabel<Row> ids_;
  ByLabel<Row> names_;

  internal::Mutex mutex_;
  ByLabel<Entity> asked_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::cli
