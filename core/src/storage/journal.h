#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "orrery/internal/page.h"
#include "storage/names.h"
#include "storage/state.h"

namespace orrery::internal {

// What it takes to undo a Store's writes, newest last. All room is made before a write begins, so
// that recording it can't fail.
class Journal {
 public:
  enum class Kind : std::uint8_t {
    kSpawned,       // `count` rows at the end of `to`.
    kMoved,         // From `from` to the end of `to`. The values that it lost are saved.
    kDestroyed,     // From `from`. Its values are saved; `count` is for EntityIndex::UndoDestroy.
    kOverwritten,   // `component` at `from`. The old value is saved.
    kPageReplaced,  // The page of `component` that holds `from`. The old one is in pages().
    kResourceReplaced,  // `component`. The old page is in pages().
    kNamed,
    kUnnamed,  // The old name is in names().
  };

  struct Entry {
    Kind kind;
    Entity entity = {};
    RowAddress from = {};
    ArchetypeId to = 0;
    ComponentId component = ComponentId::kNone;
    std::uint32_t count = 0;
    std::size_t first_saved = 0;
  };

  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() { Clear(); }

  // Makes room for one entry, and returns the number that the next saved value will have.
  std::size_t Prepare() {
    MakeRoom(entries_);
    return saved_.size();
  }
  // Makes room for one saved value.
  void PrepareSave(const Layout& layout) {
    void* memory = arena_.allocate(layout.size, layout.alignment);
    saved_.push_back({&layout, static_cast<std::byte*>(memory), false});
  }
  void PreparePage() { MakeRoom(pages_); }
  void PrepareName() { MakeRoom(names_); }

  void Add(const Entry& entry) { entries_.push_back(entry); }
  void Save(std::size_t number, std::byte* value);

  std::vector<Entry>& entries() { return entries_; }
  std::byte* saved(std::size_t number) const { return saved_[number].value; }
  std::vector<Page>& pages() { return pages_; }
  std::vector<Names::Taken>& names() { return names_; }

  void Clear() noexcept;

 private:
  struct Saved {
    const Layout* layout;
    std::byte* value;
    bool constructed;
  };

  template <class T>
  static void MakeRoom(std::vector<T>& list) {
    if (list.size() == list.capacity()) list.reserve(2 * list.size() + 8);
  }

  std::vector<Entry> entries_;
  std::vector<Saved> saved_;
  std::vector<Page> pages_;
  std::vector<Names::Taken> names_;
  std::pmr::monotonic_buffer_resource arena_;
};

}  // namespace orrery::internal
