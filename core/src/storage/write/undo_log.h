#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "storage/state.h"

namespace orrery::internal {

// Holds what is needed to roll back a transaction. It has three modes:
//
// - Closed or merely open, it keeps nothing. That serves a write of one step, which does all that
//   may fail before it changes anything.
// - Recording, it keeps what each step overwrote. Rollback replays the records backwards, and
//   allocates nothing.
// - Where records would be many or hard to make (a bulk write, a change of schema, a component
//   whose move may throw), it takes a snapshot: a copy of the State. Later writes go to copies of
//   the pages, so the records cover only what came before.
class UndoLog {
 public:
  // Side storage is recorded by address, since its pages never move.
  struct WordWritten {
    std::byte* place;
    std::uint64_t old;
    std::uint8_t size;
  };
  struct ValueMoved {
    const Layout* layout;
    std::byte* from;
    std::byte* to;
  };
  // The old list is on top of page_lists().
  struct PagesReplaced {
    PageList* place;
  };

  // Rows are recorded by number, since a small page moves as it grows.
  struct RowsAppended {
    ArchetypeId archetype;
    std::uint32_t count;
  };
  struct RowLeft {
    Entity entity;
    RowAddress from;
    std::optional<ArchetypeId> to;  // Empty if it was destroyed.
    std::uint32_t overwritten;      // For EntityIndex::UndoDestroy.
    std::uint32_t first_saved;      // The first of its saved values, which are in column order.
  };
  struct CellWritten {
    RowAddress at;
    ComponentId component;
    std::uint32_t saved;
  };
  // For these records, an old page is on top of pages(), and an old name on top of names().
  struct PageReplaced {
    ArchetypeId archetype;
    ComponentId component;
    std::uint32_t page;
  };
  struct ResourceReplaced {
    ComponentId resource;
  };
  struct EventsAppended {
    ComponentId type;
    std::uint64_t end;  // As it was before.
  };
  struct NameTaken {};
  struct NameGiven {
    std::uint32_t index;
  };
  using Record =
      std::variant<WordWritten, ValueMoved, PagesReplaced, RowsAppended, RowLeft, CellWritten,
                   PageReplaced, ResourceReplaced, NameTaken, NameGiven, EventsAppended>;

  // How the state stood when the log was opened.
  struct Start {
    Progress progress;
    ArchetypeId archetypes = 0;
    std::size_t types = 0;
  };

  explicit UndoLog(const State& state) : state_(state) {}
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog() { Close(); }

  bool open() const { return open_; }
  bool recording() const { return recording_; }

  // Open, StartRecording and CopyState enter the three modes. The last two also open the log.
  void Open() {
    if (std::exchange(open_, true)) return;
    start_ = {state_.progress, static_cast<ArchetypeId>(state_.archetypes.size()),
              state_.catalog->size()};
  }
  void StartRecording() {
    Open();
    recording_ = snapshot_ == nullptr;
  }
  // References into the state's archetypes don't survive this.
  void CopyState();

  // Says that about `count` writes follow, so that the cheaper way to undo them can be chosen.
  void ExpectWrites(std::size_t count);

  // Forgets everything.
  void Close() noexcept;

  // Writes to side storage, which are recorded if the log is recording. A call that throws has
  // written nothing.

  template <class T>
  void Set(T& place, std::type_identity_t<T> value) {
    static_assert(sizeof(T) <= sizeof(std::uint64_t) && std::is_trivially_copyable_v<T>);
    if (recording_) SaveWord(reinterpret_cast<std::byte*>(&place), sizeof(T));
    place = value;
  }
  void Replace(PageList& place, PageList fresh);

  // Takes a component's value away, and leaves it moved-from.
  void Vacate(const LayoutPtr& layout, std::byte* value);
  // Moves a value to a place that has been vacated.
  void Move(const Layout& layout, std::byte* to, std::byte* from);

  // For writes to rows while the log is recording. Reserve room first; after that, nothing fails.

  // Reserves room for one record, with a page or a name. Returns the number that the next saved
  // value gets.
  std::uint32_t Reserve() {
    MakeRoom(records_);
    MakeRoom(pages_);
    MakeRoom(names_);
    return static_cast<std::uint32_t>(saved_.size());
  }
  void ReserveValue(const Layout& layout);

  template <class R>
  void Add(const R& record) {
    records_.emplace_back(record);
    ++row_records_;
  }
  // Moves from the value.
  void SaveValue(std::uint32_t number, std::byte* value);
  std::vector<Page>& pages() { return pages_; }
  std::vector<PageList>& page_lists() { return page_lists_; }
  std::vector<Names::Taken>& names() { return names_; }

  // For a rollback.

  const Start& start() const { return start_; }
  State* snapshot() const { return snapshot_.get(); }
  const std::vector<Record>& records() const { return records_; }
  std::byte* saved(std::uint32_t number) const { return saved_[number].value; }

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
  void SaveWord(std::byte* place, std::uint8_t size) {
    std::uint64_t old = 0;
    std::memcpy(&old, place, size);
    records_.emplace_back(WordWritten{place, old, size});
  }

  bool open_ = false;
  bool recording_ = false;
  const State& state_;
  Start start_;
  std::unique_ptr<State> snapshot_;

  std::vector<Record> records_;
  std::size_t row_records_ = 0;
  std::vector<Saved> saved_;
  std::vector<Page> pages_;
  std::vector<PageList> page_lists_;
  std::vector<Names::Taken> names_;
  std::array<std::byte, 256> first_block_;
  std::pmr::monotonic_buffer_resource arena_{first_block_.data(), first_block_.size()};
};

}  // namespace orrery::internal
