#include "orrery/internal/side_table.h"

#include <algorithm>

#include "storage/page_observer.h"
#include "storage/side/edit_log.h"

namespace orrery::internal {

SideTable::SideTable(LayoutPtr layout)
    : layout_(std::move(layout)),
      stride_(layout_->size),
      packed_(layout_->schema.options.storage == Storage::kSparse && stride_ > 0),
      page_bits_(PageBits(stride_, packed_)) {}

std::size_t SideTable::BytesApart(const SideTable& other) const {
  return present_.BytesApart(other.present_) + places_.BytesApart(other.places_) +
         owners_.BytesApart(other.owners_) + internal::BytesApart(pages_, other.pages_);
}

std::uint64_t SideTable::HasEach(std::span<const std::uint32_t> indices) const {
  std::uint64_t bits = 0;
  std::uint32_t cached = -1;
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] / 64 != cached) word = present_[cached = indices[i] / 64];
    bits |= (word >> indices[i] % 64 & 1) << i;
  }
  return bits;
}

void SideTable::Insert(std::uint32_t index, std::byte* value, EditLog& log) {
  if (stride_ > 0) {
    std::byte* cell = WritableCell(packed_ ? size_ : index, nullptr);
    // So that an undo lets go of what the value owns.
    if (layout_->lifecycle != nullptr) log.Vacate(layout_, cell);
    MoveAssign(*layout_, cell, value);
  }
  if (packed_) {
    log.Set(places_.Writable(index), size_);
    log.Set(owners_.Writable(size_), index);
  }
  Flip(index, log);
  log.Set(size_, size_ + 1);
}

void SideTable::Erase(std::uint32_t index, EditLog& log) {
  const std::uint32_t place = PlaceOf(index);
  const std::uint32_t last = size_ - 1;
  if (stride_ > 0) log.Vacate(layout_, WritableCell(place, nullptr));
  if (packed_) {
    if (place != last) {
      log.Move(*layout_, Cell(place), WritableCell(last, nullptr));
      log.Set(places_.Writable(owners_[last]), place);
      log.Set(owners_.Writable(place), owners_[last]);
    }
    log.Set(places_.Writable(index), 0);
    log.Set(owners_.Writable(last), 0);
  }
  Flip(index, log);
  log.Set(size_, last);
}

std::byte* SideTable::Writable(std::uint32_t index, PageObserver* observer) {
  return stride_ == 0 ? TagAddress() : WritableCell(PlaceOf(index), observer);
}

void SideTable::Flip(std::uint32_t index, EditLog& log) {
  std::uint64_t& word = present_.Writable(index / 64);
  log.Set(word, word ^ BitOf(index));
}

std::byte* SideTable::WritableCell(std::uint32_t place, PageObserver* observer) {
  const std::size_t rows = std::size_t{1} << page_bits_;
  if (place >> page_bits_ >= pages_.size()) pages_.resize((place >> page_bits_) + 1);
  Page& page = pages_[place >> page_bits_];
  if (!page) {
    Page fresh = Page::ForRows(layout_, rows);
    fresh.FillIn(*layout_, 0, Page::Blank(layout_).data(), rows);
    page = std::move(fresh);
  } else if (!page.unique()) {
    Page copy = page.Clone(layout_, rows, rows);
    if (observer != nullptr) observer->OnPageCopied(page);
    page = std::move(copy);
  }
  return Cell(place);
}

void SideTable::Shrink() {
  std::vector<Page> used(pages_.size());
  if (stride_ > 0) {
    ForEach([&](std::uint32_t index) {
      const std::uint32_t page = PlaceOf(index) >> page_bits_;
      if (!used[page]) used[page] = pages_[page];
    });
  }
  while (!used.empty() && !used.back()) used.pop_back();
  pages_ = std::move(used);
  present_.Shrink();
  places_.Shrink();
  owners_.Shrink();
}

}  // namespace orrery::internal
