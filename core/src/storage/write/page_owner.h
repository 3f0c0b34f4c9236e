#pragma once

#include <cstddef>
#include <cstdint>

#include "orrery/internal/page_directory.h"
#include "storage/page_observer.h"
#include "storage/state.h"
#include "storage/write/undo_log.h"

namespace orrery::internal {

// Allocates, copies and frees a state's pages, and keeps the directory up to date. To own a page is
// to make it writable, by copying it if a view shares it. That changes no value, so it needs no
// undo.
class PageOwner {
 public:
  PageOwner(State& state, UndoLog& undo) : state_(state), undo_(undo) {}

  PageDirectory& directory() { return directory_; }
  const PageObserver* observer() const { return observer_; }
  void set_observer(PageObserver* observer) { observer_ = observer; }

  // Goes up whenever a column's page is replaced.
  std::uint64_t swaps() const { return swaps_; }

  // Owns the archetype, and each column's page in the chunk. After it, State::Owns is true.
  void OwnChunk(std::uint32_t chunk);

  // Makes room for one more row, and owns that row's chunk. It may make the undo log take a
  // snapshot.
  Archetype& OwnEnd(ArchetypeId id);

  // One column's page. Null for a tag.
  std::byte* OwnPage(ArchetypeId id, ComponentId component, std::uint32_t page);
  // One value that the entity has, in any storage.
  std::byte* OwnValue(RowAddress at, ComponentId component);

  SideStorage& OwnSide(ComponentId id) {
    Cow<SideStorage>& side = *state_.side_storage[static_cast<std::size_t>(id)];
    if (!side.unique()) [[unlikely]] {
      CopySide(id);
    }
    return side.Owned();
  }

  // The rest take an archetype that is owned.

  // Returns the old page.
  Page SwapPage(const Archetype& archetype, PagedColumn& column, std::uint32_t page,
                Page fresh) noexcept;
  void ReleaseLastChunk(Archetype& archetype) noexcept;
  // Keeps one empty chunk. Otherwise adding and removing a row at a page boundary would allocate
  // each time.
  void ReleaseSpareChunks(Archetype& archetype) noexcept;

 private:
  void Own(Archetype& archetype, PagedColumn& column, std::uint32_t page);
  void CopySide(ComponentId id);
  void Grow(ArchetypeId id);

  State& state_;
  UndoLog& undo_;
  PageObserver* observer_ = nullptr;
  PageDirectory directory_;
  std::uint64_t swaps_ = 0;
};

}  // namespace orrery::internal
