#include "storage/write/undo_log.h"

#include <algorithm>

namespace orrery::internal {
namespace {

// Keeps enough room for the usual commit, and frees what a huge commit allocated.
template <class T>
void Empty(std::vector<T>& list) {
  constexpr std::size_t kWorthKeeping = 16'384;
  if (list.capacity() > kWorthKeeping) list = std::vector<T>();
  list.clear();
}

}  // namespace

void UndoLog::CopyState() {
  Open();
  if (snapshot_ == nullptr) snapshot_ = std::make_unique<State>(state_);
  recording_ = false;
}

void UndoLog::ExpectWrites(std::size_t count) {
  // Past this, the records would take about as much memory as copies of the pages.
  const std::size_t worth_records = std::max<std::size_t>(kPageRows, state_.entities.alive() / 4);
  constexpr std::size_t kWordsOfWrite = 4;
  const std::size_t written = row_records_ + (records_.size() - row_records_) / kWordsOfWrite;
  if (recording_ && written + count > worth_records) CopyState();
}

void UndoLog::Close() noexcept {
  open_ = recording_ = false;
  if (!saved_.empty()) {
    for (const Saved& saved : saved_) {
      if (saved.constructed) saved.layout->lifecycle->destroy(*saved.layout, saved.value, 1);
    }
    Empty(saved_);
    arena_.release();
  }
  Empty(records_);
  Empty(pages_);
  page_lists_.clear();
  Empty(names_);
  row_records_ = 0;
  snapshot_.reset();
}

void UndoLog::Replace(PageList& place, PageList fresh) {
  if (recording_) {
    MakeRoom(records_);
    MakeRoom(page_lists_);
    page_lists_.push_back(std::exchange(place, {}));
    records_.emplace_back(PagesReplaced{&place});
  }
  place = std::move(fresh);
}

void UndoLog::Vacate(const LayoutPtr& layout, std::byte* value) {
  constexpr std::size_t kWord = sizeof(WordWritten::old);
  if (!recording_) {
    if (layout->lifecycle != nullptr) Page::ForRows(layout, 1).MoveIn(*layout, 0, value);
  } else if (layout->lifecycle == nullptr && layout->size <= 4 * kWord) {
    for (std::size_t at = 0; at < layout->size; at += kWord)
      SaveWord(value + at, static_cast<std::uint8_t>(std::min(kWord, layout->size - at)));
  } else {
    const std::uint32_t number = Reserve();
    ReserveValue(*layout);
    SaveValue(number, value);
    records_.emplace_back(ValueMoved{layout.get(), value, saved(number)});
  }
}

void UndoLog::Move(const Layout& layout, std::byte* to, std::byte* from) {
  if (recording_) records_.emplace_back(ValueMoved{&layout, from, to});
  MoveAssign(layout, to, from);
}

void UndoLog::ReserveValue(const Layout& layout) {
  void* memory = arena_.allocate(layout.size, layout.alignment);
  saved_.push_back({&layout, static_cast<std::byte*>(memory), false});
}

void UndoLog::SaveValue(std::uint32_t number, std::byte* value) {
  Saved& saved = saved_[number];
  const Layout& layout = *saved.layout;
  if (layout.lifecycle == nullptr) return CopyBytes(saved.value, value, layout.size);
  layout.lifecycle->move(layout, saved.value, value);
  saved.constructed = true;
}

}  // namespace orrery::internal
